"""What the records look like before any matching."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from er_ml.arrays import in_parallel
from er_ml.attributes.text import matches
from er_ml.jobs.masking import check_fields, mode_of
from er_ml.matching import Dataset, crowds, prepare
from er_ml.matching.blocking import best_pairs, pairs_by_rule, possible_rules
from er_ml.matching.classifier import unfitted
from er_ml.research.display import Shown, View
from er_ml.sources import Records
from er_ml.survivorship import check_survivorship
from er_ml.workflow import AttributeType as Type
from er_ml.workflow import Workflow

EXAMPLES, ANCHORS = 3, 4_000
DATES = (Type.DATE, Type.DATE_OF_BIRTH)
PERSONAL = (Type.EMAIL, Type.FULL_PHONE, Type.PHONE_NUMBER, Type.IDENTIFIER, Type.DATE_OF_BIRTH)
"""Types in which no real value should be far commoner than the rest."""
CROWD, TIMES_COMMONER = 20, 10

Counts = dict[str, int]


@dataclass(frozen=True)
class AttributeProfile:
    """The three lists of values are empty for a hidden or hashed attribute."""

    name: str
    type: str
    filled: float
    filled_by_source: dict[str, float]
    distinct: int
    commonest: Counts
    placeholder_count: int
    placeholders: Counts
    """Values that matching ignores, or that are suspiciously common."""
    unparsed_count: int
    unparsed: Counts


@dataclass(frozen=True)
class Profile(Shown):
    name: str
    records: Counts
    rejected: int
    attributes: list[AttributeProfile]
    possible_pairs: int
    expected_pairs: int | None
    """About how many pairs blocking finds with all its keys. None under `technique: rules`."""
    warnings: list[str]

    def view(self) -> View:
        sources = ", ".join(f"{count:,} in {name}" for name, count in self.records.items())
        rows = [
            {
                "attribute": a.name,
                "type": a.type,
                "filled": f"{a.filled:.0%}",
                "distinct": a.distinct,
                "commonest": _listed(a.commonest),
            }
            for a in self.attributes
        ]
        doubts = [
            {"attribute": a.name, "finding": finding, "records": count, "such as": _listed(values)}
            for a in self.attributes
            for finding, count, values in (
                ("suspected placeholders", a.placeholder_count, a.placeholders),
                ("unparsed dates", a.unparsed_count, a.unparsed),
            )
            if count
        ]
        notes = list(self.warnings)
        if self.expected_pairs is not None:
            notes.append(
                f"Blocking finds about {self.expected_pairs:,} pairs to compare, "
                f"of {self.possible_pairs:,} possible."
            )
        return View(f"{self.name} is valid. Records: {sources}.", [rows, doubts], notes)


def profile(workflow: Workflow, records: Records, rejected: pa.Table) -> Profile:
    check_fields(workflow, records.values.column_names)
    check_survivorship(workflow, records)
    if workflow.matching.classifier:
        unfitted(workflow.matching.classifier)
    data, names = prepare(records, workflow), records.source.dictionary.to_pylist()
    sizes = np.bincount(np.asarray(records.source.indices), minlength=len(names))
    counts = dict(zip(names, sizes.tolist(), strict=True))
    attributes = in_parallel(lambda name: _attribute(data, name, counts), workflow.attributes)
    return Profile(
        workflow.name,
        counts,
        len(rejected),
        attributes,
        int(data.possible_pairs),
        _expected_pairs(data) if workflow.matching.technique == "ml" else None,
        list(_warnings(data, rejected, attributes)),
    )


def _attribute(data: Dataset, name: str, sizes: Counts) -> AttributeProfile:
    kind, spelt = data.workflow.attributes[name].type, data.records.values[name].combine_chunks()
    clean = data.normalised[name].cast(pa.string()).combine_chunks()
    suspect = pc.and_(spelt.is_valid(), clean.is_null())
    if kind in PERSONAL:
        suspect = pc.or_(suspect, pc.is_in(clean, _crowded(clean)))
    unparsed = pa.array(np.zeros(len(spelt), bool))
    if kind in DATES and data.workflow.matching.normalize:
        unparsed = pc.invert(matches(clean, r"\d{4}(-\d\d){0,2}")).fill_null(False)
    shown = 0 if mode_of(name, data.workflow.output.concealed) else EXAMPLES
    source = np.asarray(data.records.source.indices)
    filled = np.bincount(source, np.asarray(spelt.is_valid()), len(sizes))
    return AttributeProfile(
        name,
        str(kind),
        float(filled.sum() / max(len(spelt), 1)),
        {s: float(n / sizes[s]) for s, n in zip(sizes, filled, strict=True) if sizes[s]},
        pc.count_distinct(clean).as_py(),
        _commonest(spelt, shown),
        suspect.true_count,
        _commonest(spelt.filter(suspect), shown),
        unparsed.true_count,
        _commonest(spelt.filter(unparsed), shown),
    )


def _crowded(clean: pa.Array) -> pa.Array:
    values, counts = clean.drop_null().value_counts().flatten()
    usual = np.quantile(counts, 0.95, method="lower") if len(counts) else 0
    return values.filter(np.asarray(counts) >= max(CROWD, TIMES_COMMONER * usual))


def _commonest(values: pa.Array, count: int) -> Counts:
    counted = pa.Table.from_struct_array(values.drop_null().value_counts())
    order = [("counts", "descending"), ("values", "ascending")]
    top = counted.take(pc.select_k_unstable(counted, count, order)) if len(counted) else counted
    return dict(zip(*top.to_pydict().values(), strict=True))


def _expected_pairs(data: Dataset) -> int:
    """Block around a sample of the records, and scale up."""
    anchors = np.zeros(len(data), bool)
    anchors[np.random.default_rng(0).permutation(len(data))[:ANCHORS]] = True
    if not len(data):
        return 0
    found = best_pairs(list(pairs_by_rule(data, possible_rules(data), anchors)), anchors)
    # A pair is kept if it is among the best of either record, and most are among those of both.
    return round(len(found) / (1 - (1 - float(anchors.mean())) ** 2))


def _warnings(
    data: Dataset, rejected: pa.Table, attributes: list[AttributeProfile]
) -> Iterator[str]:
    if len(rejected):
        first = "line {line} of {source} {reason}".format(**rejected[:1].to_pylist()[0])
        yield f"{len(rejected):,} rows would be skipped; {first}."
    for attribute in attributes:
        if not attribute.distinct:
            yield f"{attribute.name} has no usable value; is {attribute.type} its type?"
    crowded = "Rule {rule} passes over {records:,} records whose {attribute} a crowd shares."
    yield from map(crowded.format_map, crowds(data).to_pylist())


def _listed(counts: Counts) -> str:
    return ", ".join(f"{value:.40} ({count:,})" for value, count in counts.items())
