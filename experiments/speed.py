"""Whole commands, start-up included, turn about with stock Splink on the same files.

Prints medians, ratios, peak memory and the F1 of each side's clusters at 0.95.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb
import pandas as pd
from labelled_sets import study

import er_ml
from er_ml.sample import write_customers

ER_ML = [sys.executable, "-m", "er_ml"]
LARGE, HUGE, CHANGED = 1_000_000, 10_000_000, 1000
RULE_KEYS = [
    "email",
    "phone",
    "last_name, dob",
    "first_name, dob, zip",
    "first_name, last_name, street",
]
Row = dict[str, object]


def timed(command: list[object], folder: Path) -> Row:
    """By GNU time: a child of this process would start out with this one's peak memory."""
    environment = os.environ | {"ER_ML_HOME": str(folder / "home")}
    timing = ["time", "--format", "%e %U %S %M", *map(str, command)]
    done = subprocess.run(
        timing, cwd=folder, env=environment, input="", capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, user, system, peak = map(float, done.stderr.splitlines()[-1].split())
    return {"seconds": seconds, "cpu_seconds": user + system, "peak_mb": peak / 1024}


def f1(mapping: Path, truth: Path) -> float:
    pairs = "(select sum(n * (n - 1)) from (select count(*) n from both_ids group by {}))"
    found, real, right = map(pairs.format, ("found", "truly", "found, truly"))
    sql = f"""with both_ids as materialized (
                select m.entity_id as found, t.entity_id as truly
                from read_csv($1, all_varchar = true) m
                join read_csv($2, all_varchar = true) t using (source, record_id))
              select 2 * {right} / ({found} + {real})"""
    return duckdb.execute(sql, [str(mapping), str(truth)]).fetchall()[0][0]


def run(folder: Path, work: str, *options: str, workflow: str = "workflow.yaml") -> Row:
    cost = timed([*ER_ML, "run", workflow, "--out", "out", *options], folder)
    return {"work": work, **cost, "f1": f1(folder / "out/mapping.csv", folder / "truth.csv")}


def forget(folder: Path) -> None:
    for name in ("home", "out"):
        shutil.rmtree(folder / name, ignore_errors=True)


def with_rules(folder: Path) -> str:
    """The workflow with 5 simple and 20 fuzzy rules, and no model."""
    rules = [f"{{name: same{n}, keys: [{keys}]}}" for n, keys in enumerate(RULE_KEYS)]
    for exact in ("dob", "street", "phone", "email"):
        for fuzzy in ("first_name", "last_name", "city", "zip", "street"):
            also = "first_name" if fuzzy == "last_name" else "last_name"
            condition = f"Exact({exact}) AND Fuzzy({fuzzy}, 0.8) AND Fuzzy({also}, 0.9{len(rules)})"
            rules.append(f'{{name: near{len(rules)}, condition: "{condition}"}}')
    matching = f"matching: {{technique: rules, rules: [{', '.join(rules)}]}}\n"
    (folder / "rules.yaml").write_text((folder / "workflow.yaml").read_text() + matching)
    return "rules.yaml"


def other_commands(folder: Path) -> Iterator[Row]:
    """What follows a run. Labelling gets no input, so it ends at its first question."""
    records = [f"crm/{name}" for name in pd.read_csv(folder / "crm.csv", nrows=2)["record_id"]]
    for name, *arguments in (
        ["init", "crm.csv", "web.csv", "billing.csv", "--out", "guessed.yaml", "--overwrite"],
        ["check", "workflow.yaml"],
        ["explain", "workflow.yaml", *records],
        ["label", "workflow.yaml", "labels.csv"],
        ["tune", "workflow.yaml", "--precision", "0.999", "--review-budget", "1000"],
        ["search", "workflow.yaml", "smith"],
    ):
        yield {"work": name, **timed([*ER_ML, name, *arguments], folder)}


def one_turn(folder: Path, records: int, splink: Path) -> Iterator[Row]:
    forget(folder)
    if records >= HUGE:
        yield run(folder, "afresh", "--memory", "8GB")
        return
    cost = timed([sys.executable, splink, folder, "splink.csv"], folder)
    yield {"work": "Splink", **cost, "f1": f1(folder / "splink.csv", folder / "truth.csv")}
    yield run(folder, "afresh")
    if records >= LARGE:
        yield run(folder, "stored model")
        yield run(folder, "survivorship", "--job", "survivorship")
        yield from other_commands(folder)
        original = (folder / "crm.csv").read_bytes()
        crm = pd.read_csv(folder / "crm.csv", dtype=str, keep_default_na=False)
        crm.loc[crm.sample(CHANGED, random_state=0).index, "street"] = crm["street"].shift()
        crm.to_csv(folder / "crm.csv", index=False)
        yield run(folder, "incremental", "--incremental")
        (folder / "crm.csv").write_bytes(original)
        forget(folder)
        yield run(folder, "25 rules", workflow=with_rules(folder))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splink", type=Path, help="a script: SET_FOLDER OUT.csv")
    parser.add_argument("recipe", type=Path, help="its splink.yaml for generated customers")
    parser.add_argument("--records", type=int, nargs="*", default=[1000, 100_000, LARGE, HUGE])
    parser.add_argument("--sets", type=Path, nargs="*", default=[], help="labelled sets as well")
    parser.add_argument("--turns", type=int, default=3)
    arguments = parser.parse_args()
    # As pip does on installing.
    compileall.compile_dir(Path(er_ml.__file__).parent, quiet=1)
    rows = []
    for given in [*arguments.sets, *arguments.records]:
        with tempfile.TemporaryDirectory() as scratch:
            folder, records = Path(scratch), given if isinstance(given, int) else 0
            if records:
                write_customers(folder, records, seed=11)
                shutil.copy(arguments.recipe, folder / "splink.yaml")
            else:
                shutil.copytree(given, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
            for _ in range(1 if records >= HUGE else arguments.turns):
                turn = one_turn(folder, records, arguments.splink.resolve())
                rows += [{"input": str(records or given.name)} | row for row in turn]
    helps = (timed([*ER_ML, "--help"], Path()) for _ in range(5))
    rows += [{"input": "none", "work": "help"} | cost for cost in helps]
    table = pd.DataFrame(rows).groupby(["input", "work"], sort=False).median()
    theirs = table["seconds"].where(table.index.get_level_values("work") == "Splink")
    table["ratio"] = table["seconds"] / theirs.groupby("input").transform("max")
    print(table.round(4).to_string())
    with study("speed") as (tracker, _):
        tracker.log(metrics={".".join(key): value for key, value in table.stack().dropna().items()})


if __name__ == "__main__":
    main()
