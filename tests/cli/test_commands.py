import json
import shlex
import subprocess
import sys

import pytest

from er_ml.cli import main
from er_ml.cli.output import MOST_FOLDED, print_table


@pytest.fixture
def cli(scenario, capsys):
    """Runs a command line, and gives what it printed."""
    scenario.put(
        a="tax=p name=[bold]Ann\x1b[2J", b="tax=p", c="club=x", d="club=x", e="name=Eve"
    ).save()

    def run(line, code=0):
        with pytest.raises(SystemExit) as stop:
            main(shlex.split(line))
        printed = capsys.readouterr()
        assert stop.value.code == code, printed.err
        return printed.err if code else printed.out

    return run


COMMANDS = [
    ("run workflow.yaml", "5 records are 4 entities; 1 tasks"),
    ("run people --dry-run", "It would give 4 entities"),
    ("tasks list people", "T3-4"),
    ("tasks show people T3-4", "s/c"),
    ("tasks export people tasks.csv", "Wrote 1 tasks"),
    ("tasks import people tasks.csv", "Recorded 0"),
    ("tasks answer people T3-4 s/c + s/d", "Decision 1 is in force"),
    ("decide workflow.yaml same s/a s/e --comment why --user bea", "in E5"),
    ("decide people pin E5 name=a=b", "Decision 3"),
    ("entity people E1", "Successors: E5"),
    ("entity people s/a", "[bold]Ann [2J"),
    ("search people a=b", "E5"),
    ("undo people 2", "undone"),
    ("decide people rearrange s/a s/c + s/b", "Decision 4"),
    ("decisions people", "s/a, s/c | s/b"),
    ("ids people s/e", "merge"),
    ("run people --job match", "wait for `--job merge`"),
    ("run people --job reset", "Dropped"),
    ("run people --incremental", "This run changed"),
    ("history people --since 2020-01-01", "reset"),
    ("history people --run 1", "records_total 5"),
    ("activity people", "undid decision 2"),
    ("trends people --by month", "runs_completed"),
    ("erase people s/e", "4 records"),
    ("workflows rename people folk", "name: folk"),
    ("workflows list", "folk"),
    ("workflows delete folk", "Deleted folk"),
]


def test_every_command_in_words(cli):
    for line, words in COMMANDS:
        assert words in cli(line), line


def test_every_command_as_one_json_document(cli):
    documents = {line: json.loads(cli(f"{line} --json")) for line, _ in COMMANDS}
    assert documents["run workflow.yaml"]["counts"]["entities"] == 4
    assert documents["entity people s/a"]["values"]["name"] == "a=b"
    assert documents["ids people s/e"][0]["decision"] is None


def test_approval(cli, scenario):
    scenario.configure(stewardship={"approval": True})
    cli("run workflow.yaml")
    assert "pending" in cli("decide people same s/a s/e --user ann")
    assert "second person" in cli("approve people 1 --user ann", code=2)
    assert "in force" in cli("approve people 1 --user bea")
    cli("decide people split s/a", code=2)
    cli("decide people create s/b --user ann")
    assert "rejected" in cli("reject people 2 --user bea")


def test_a_large_change_needs_yes(cli, scenario):
    cli("run workflow.yaml")
    scenario.drop(*"abcde").save()
    assert "--yes" in cli("run workflow.yaml", code=2)
    assert "0 records" in cli("run workflow.yaml --yes")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run missing.yaml", "cannot read missing.yaml"),
        ("run workflow.yaml --auto 95", "at most 1"),
        ("run workflow.yaml --engine abacus", "engine"),
        ("run workflow.yaml --truth missing.csv", "missing.csv"),
        ("decide workflow.yaml same s/a s/b", "nothing has run"),
        ("train workflow.yaml", "no model to train"),
    ],
)
def test_wrong_input_exits_with_2_and_a_message(cli, line, words):
    assert words in cli(line, code=2)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "er_ml", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert imported.isdisjoint({"numpy", "pyarrow", "pydantic", "duckdb", "pandas", "rich"})


def test_the_demo_and_then_training_in_an_empty_folder(cli, scenario, shared_mlflow):
    assert "Golden records" in cli("demo")
    command = [sys.executable, "-m", "er_ml.train", "--json"]
    trained = json.loads(subprocess.check_output(command))
    assert trained["model_version"] == 2
    assert trained["comparison"].keys() == {"splink", "lightgbm"}
    assert (scenario.folder / "out/sample.experiment/golden.csv").exists()
    assert "personal values" in cli("export-splink sample")


def test_a_long_table_keeps_its_columns_and_every_cell(capsys):
    print_table({"n": f"r{n}", "text": "a\x1b[2Jb" * (n % 20)} for n in range(MOST_FOLDED + 1))
    header, *lines = capsys.readouterr().out.splitlines()
    assert len(lines) == MOST_FOLDED + 1
    assert lines[19][header.index("text") :] == "a [2Jb" * 19
