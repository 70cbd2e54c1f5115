"""A person answering pairs one by one, whatever the front end."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
from filelock import FileLock
lazy from IPython.display import display

from er_ml.arrays import ends, pack
from er_ml.errors import InputError, suggestion
from er_ml.jobs.labels import PAIR_COLUMNS, rows_named
from er_ml.jobs.tables import named_pairs, plain
from er_ml.research.answers import ANSWERS, is_sample, read_pairs, save_answers
from er_ml.research.fitted import Fitted
from er_ml.research.selection import choose_pairs
lazy from er_ml.research.widget import LabelWidget

LONGEST_MARKED = 300

Marked = list[tuple[str, bool]]
"""A value in pieces, each with whether it differs from the other record's."""


@dataclass(frozen=True)
class Question:
    """Two records side by side. It holds no probability, which would sway the answer."""

    left: str
    right: str
    rows: list[tuple[str, Marked, Marked]]


class Labeller:
    """Asks about some pairs in turn, and writes each answer to the file as it is given."""

    def __init__(self, fitted: Fitted, path: Path, pairs: pa.Table) -> None:
        self.path, self.total = path, len(pairs)
        self._fitted, self._pairs = fitted, pairs.select(["left", "right"])
        self.answers: list[str] = []

    @property
    def question(self) -> Question | None:
        """None once every pair has an answer."""
        if len(self.answers) == self.total:
            return None
        rows = self._pairs.slice(len(self.answers), 1).to_pylist()[0].values()
        left, right = map(self._fitted.values, rows)
        compared = [(c, *marked(left[c], right[c])) for c in left if left[c] or right[c]]
        one, other = map(self._fitted.name, rows)
        return Question(one, other, compared)

    def answer(self, answer: str) -> None:
        """`same`, `different` or `unsure`."""
        if answer not in ANSWERS:
            raise InputError(f"{answer!r} is not an answer; {suggestion(answer, ANSWERS)}")
        if len(self.answers) == self.total:
            raise InputError("every pair has an answer")
        self._write(len(self.answers), ANSWERS[answer])
        self.answers.append(answer)

    def undo(self) -> None:
        """Take back the last answer of this sitting, if there is one."""
        if self.answers:
            self._write(len(self.answers) - 1, None)
            self.answers.pop()

    def _write(self, index: int, match: str | None) -> None:
        """The file is read afresh, so that two sittings never lose each other's answers."""
        (pair,) = named_pairs(self._pairs.slice(index, 1), self._fitted.data.records).to_pylist()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.path.with_name(f".{self.path.name}.lock")):
            table = _existing(self.path)
            own = np.all([table[k].to_numpy() == value for k, value in pair.items()], axis=0)
            if is_sample(table):
                column = pa.array(np.where(own, match, table["match"].to_numpy()), pa.string())
                table = table.set_column(table.column_names.index("match"), "match", column)
            else:
                added = pa.Table.from_pylist([pair | {"match": match}] * bool(match), table.schema)
                table = pa.concat_tables([table.filter(~own), added])
            save_answers(table, self.path)

    def _ipython_display_(self) -> None:
        if find_spec("anywidget") is None:
            raise InputError("the labelling widget is an extra: pip install 'er-ml[lab]'")
        display(LabelWidget(self))  # type: ignore[no-untyped-call]


def active_labeller(fitted: Fitted, path: Path, count: int) -> Labeller:
    """The pairs most worth asking about, among those that the file does not hold yet."""
    table = _existing(path)
    if is_sample(table):
        raise InputError(f"{path} is a sample, which chosen pairs would bias; name another file")
    asked = pack(*(rows_named(table, fitted.data.records, side) for side in ("left_", "right_")))
    return Labeller(fitted, path, choose_pairs(fitted, count, asked))


def sample_labeller(fitted: Fitted, path: Path) -> Labeller:
    """The pairs of a sample that still have no answer."""
    table = _existing(path)
    if not is_sample(table):
        raise InputError(f"{path} holds labels, not a sample; name another file")
    left, right = (rows_named(table, fitted.data.records, side) for side in ("left_", "right_"))
    pairs = pa.table({"left": left, "right": right}).filter(table["match"].is_null())
    return Labeller(fitted, path, pairs.filter(np.minimum(*ends(pairs)) >= 0))


def unanswered(pairs: pa.Table, fitted: Fitted) -> pa.Table:
    """Pairs of rows in the form of a labels file, with `match` left blank."""
    named = plain(named_pairs(pairs, fitted.data.records))
    return named.add_column(len(PAIR_COLUMNS) - 1, "match", pa.nulls(len(named), pa.string()))


def marked(left: str | None, right: str | None) -> tuple[Marked, Marked]:
    """Letter case is no difference, and nor is a blank."""
    if not left or not right:
        return [(left or "", False)], [(right or "", False)]
    matcher = SequenceMatcher(None, list(map(str.lower, left)), list(map(str.lower, right)), False)
    # Stray letters that two unlike values happen to share would only be noise.
    if max(len(left), len(right)) > LONGEST_MARKED or matcher.ratio() < 0.6:
        differ = left.lower() != right.lower()
        return [(left, differ)], [(right, differ)]
    steps = matcher.get_opcodes()
    return (
        [(left[start:end], step != "equal") for step, start, end, _, _ in steps if end > start],
        [(right[start:end], step != "equal") for step, _, _, start, end in steps if end > start],
    )


def _existing(path: Path) -> pa.Table:
    if path.suffix.lower() not in (".csv", ".parquet", ".xlsx"):
        raise InputError(f"cannot keep answers in {path}: end its name in .csv, .parquet or .xlsx")
    if path.exists():
        return read_pairs(path)
    return pa.schema(dict.fromkeys(PAIR_COLUMNS, pa.string())).empty_table()
