"""Why a few records do or do not look alike, in words that reveal no concealed value."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import pyarrow as pa

from er_ml.api.opening import Handle
from er_ml.api.views import Link
from er_ml.attributes.coded import encode
from er_ml.attributes.fields import FIELDS
from er_ml.jobs.scoring import stored_frequencies
from er_ml.matching import Dataset, Model
from er_ml.matching.known import Known
from er_ml.matching.scoring import evidence_in
from er_ml.research.explaining import NOTEWORTHY_BITS, Step, in_words, waterfall
from er_ml.store.folder import Folder
from er_ml.store.snapshot import Snapshot

BEYOND_DOUBT_BITS = 10


@dataclass(frozen=True)
class Reasons:
    sentence: str
    evidence: list[Step]
    """Strongest first. Empty under `technique: rules`."""


@dataclass(frozen=True)
class Comparison:
    variants: dict[str, dict[str, int | None]]
    """By attribute and record: a number shared by the values that are equal once normalised."""
    reasons: list[Reasons]
    """One for each link that was asked about."""


_known: WeakKeyDictionary[Folder, Known] = WeakKeyDictionary()


def known_in(snapshot: Snapshot) -> Known:
    if snapshot.folder not in _known:
        matches, frequencies = snapshot.matches, stored_frequencies(snapshot.matches)
        normalised = matches.folder["normalised"].combine_chunks()
        data = Dataset.nameless(matches.records.source, normalised, snapshot.workflow)
        model = Model.load(matches.folder.path / "model") if frequencies else None
        _known[snapshot.folder] = Known(data, model, frequencies)
    return _known[snapshot.folder]


def compare(handle: Handle, records: Sequence[str], links: Sequence[Link]) -> Comparison:
    with handle.viewing() as live:
        snapshot, concealed = live.snapshot, handle.concealed(live.snapshot)
    known, place = known_in(snapshot), {label: n for n, label in enumerate(records)}
    few = known.few(snapshot.matches.rows(snapshot.matches.find(records)))
    variants = {
        name: dict(zip(records, encode(few.normalised[name]).indices.to_pylist(), strict=True))
        for name in few.normalised.column_names
        if name not in concealed
    }
    ends = np.array([(place[link.left], place[link.right]) for link in links], int).reshape(-1, 2)
    pairs = known.score(few, *ends.T)
    reasons = [
        reasons_for(known.model, few, pairs, n, link.rule, concealed)
        for n, link in enumerate(links)
    ]
    return Comparison(variants, reasons)


def reasons_for(
    model: Model | None,
    few: Dataset,
    pairs: pa.Table | None,
    pair: int,
    rule: str | None,
    concealed: dict[str, str],
) -> Reasons:
    by_rule, steps = f"The rule {rule} matches them." if rule else "", []
    if model is not None and pairs is not None:
        prior, *found = waterfall(model, evidence_in(pairs.slice(pair, 1), model))
        # Lookalikes lower even the surest match, where it would mislead to mention them.
        if prior.bits + sum(step.bits for step in found) > BEYOND_DOUBT_BITS:
            found = found[: len(model.fellegi_sunter.comparisons)]
        steps = [step for step in _discreet(found, few, concealed) if _is_telling(step)]
        steps.sort(key=lambda step: -abs(step.bits))
    return Reasons((by_rule + in_words(steps)).strip(), steps)


def _is_telling(step: Step) -> bool:
    return abs(step.bits) > NOTEWORTHY_BITS


def _discreet(steps: list[Step], few: Dataset, concealed: dict[str, str]) -> Iterator[Step]:
    """A finding such as `one digit of the year` would give a concealed value away."""
    workflow, modes = few.workflow, {}
    for name in sorted(concealed.keys() & workflow.attributes, key=concealed.__getitem__):
        for field in few.fields.values():
            _, origins = FIELDS.get(field.name.rstrip("0123456789"), (None, {}))
            is_part = workflow.attributes[name].type in list(origins)[1:]
            if is_part or field.label in (name, workflow.match_key(name)):
                modes[field.label] = concealed[name]
    for step in steps:
        if mode := modes.get(step.name):
            name = "a hidden field" if mode == "hide" else step.name
            step = Step(name, "alike" if step.bits > 0 else "unlike", round(step.bits))
        yield step
