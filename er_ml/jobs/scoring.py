"""The match step: from the sources to scored pairs, in full or for what changed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from er_ml.arrays import Flags, numbers, pack, positions
from er_ml.errors import InputError
from er_ml.jobs.frequencies import steadied
from er_ml.jobs.hints import HINTS, golden_hints
from er_ml.jobs.intake import changed_since, take_in
from er_ml.jobs.job import Job
from er_ml.jobs.models import Choice, existing_model, new_model, still_settled, stored_model
from er_ml.jobs.pair_tables import carried, in_order, updated
from er_ml.jobs.renormalising import renormalised
from er_ml.matching import Dataset, Frequencies, crowds, find_pairs, prepare, score_pairs
from er_ml.store.snapshot import Matches
from er_ml.workflow import Workflow

SCORING_SETTINGS = {
    "region": True,
    "attributes": True,
    "matching": {"technique", "normalize", "compare", "estimation", "lightgbm", "classifier"},
}


@dataclass(frozen=True)
class Scored:
    matches: Matches
    data: Dataset
    choice: Choice | None
    """None under `technique: rules`."""
    rescored: Flags | None = None
    """The records whose pairs were scored, if all other pairs are those of the published run."""
    only: pa.Table | None = None
    """The pairs to route, if not all."""

    @property
    def pairs(self) -> pa.Table | None:
        if self.only is not None:
            return self.only
        return self.matches.folder["pairs"] if self.choice else None


def scores_alike(one: Workflow, other: Workflow) -> bool:
    """Whether pairs that were scored under one still hold under the other."""
    dumps = [workflow.model_dump(include=SCORING_SETTINGS) for workflow in (one, other)]  # type: ignore[arg-type]
    return dumps[0] == dumps[1]


def match(job: Job) -> Scored:
    job.journal.step("match")
    uses_model = job.workflow.matching.technique == "ml"
    if uses_model and not (job.previous or job.options.dry_run):
        _ = job.tracker
    matches = take_in(job).keep(job)
    choice, continued, incremental = _approach(job, len(matches.keys))

    job.journal.show("Normalising")
    changed = changed_since(matches, job.latest)
    if continued and incremental:
        normalised, again = renormalised(matches, continued, changed)
        again[_marked(job, matches)] = True
        data = _prepared(job, matches, normalised, continued)
    else:
        data, again = prepare(matches.records, job.workflow), np.ones_like(changed)
        if continued:
            hold_steady(data, continued)
    keep_data(matches, data)
    if choice:
        job.journal.show("Scoring pairs")
        pairs = find_pairs(data, choice.model, among=np.flatnonzero(again) if incremental else None)
        if continued and incremental:
            old = continued.folder.read("pairs")
            pairs = updated(old, continued, matches, lambda a, b: again[a] | again[b], pairs)
        elif continued:
            pairs = _with_crowded_out(pairs, data, choice, continued, matches, changed)
        if continued:
            pairs = still_settled(pairs, data, choice.model, continued, matches, changed)
        matches.folder["pairs"] = pairs
    elif uses_model:
        choice, matches.folder["pairs"] = new_model(job, data, matches)
    keep_model(matches, choice)

    hints = HINTS.empty_table()
    if job.latest:
        hints = carried(job.latest, "hints", matches, without=changed)
    if incremental:
        hints = in_order(hints, golden_hints(job, matches, data, choice, np.flatnonzero(changed)))
    matches.folder["hints"] = hints
    job.journal.count(incremental=incremental, records_matched=again.sum())
    _report(job, matches, data, changed)
    data.release()
    follows_published = incremental and job.staged_job is None
    return Scored(matches, data, choice, again if follows_published else None)


def _approach(job: Job, record_count: int) -> tuple[Choice | None, Matches | None, bool]:
    """The model, unless one must be trained; the earlier pairs, if they are that model's; and
    whether to score only what changed."""
    workflow, options = job.workflow, job.options
    wanted = options.incremental or (workflow.cadence != "manual" and not options.full)
    continued = job.latest if job.latest and can_continue(job.latest, workflow) else None
    choice = None
    if workflow.matching.technique == "ml":
        choice = existing_model(job, record_count, incremental=wanted and bool(continued))
        if not (choice and continued and choice.version == job.model_version(continued.run)):
            continued = None
        if choice is None and not options.dry_run:
            _ = job.tracker
    if wanted and not continued:
        job.journal.notes.append("Matched in full: no run has had this model and these settings.")
    return choice, continued, wanted and bool(continued)


def _with_crowded_out(
    pairs: pa.Table,
    data: Dataset,
    choice: Choice,
    earlier: Matches,
    matches: Matches,
    changed: Flags,
) -> pa.Table:
    """Blocking keeps each record's best pairs, so newcomers push out some that entities rest on."""
    old = carried(earlier, "pairs", matches, without=changed, columns=["left", "right"])
    left, right = numbers(old["left"]), numbers(old["right"])
    found = np.sort(pack(numbers(pairs["left"]), numbers(pairs["right"])))
    lost = positions(pack(left, right), found) < 0
    if not lost.any():
        return pairs
    return in_order(pairs, score_pairs(data, choice.model, left[lost], right[lost]))


def _report(job: Job, matches: Matches, data: Dataset, changed: Flags) -> None:
    earlier = job.latest
    known = np.count_nonzero(earlier.rows(matches.keys) >= 0) if earlier else 0
    new = len(matches.keys) - known
    job.journal.count(
        records_new=new,
        records_changed=changed.sum() - new,
        records_deleted=len(earlier.keys) - known if earlier else 0,
    )
    note = "Rule {rule} passed over {records:,} records whose {attribute} a crowd shares."
    job.journal.notes += [note.format(**row) for row in crowds(data).to_pylist()]


def reopen(job: Job, matches: Matches) -> Scored:
    """The pairs of an earlier run, ready to be routed under the present settings."""
    require_same_inputs(job, matches)
    return rebuilt(job, matches, stored_model(job, matches))


def rebuilt(job: Job, matches: Matches, choice: Choice | None) -> Scored:
    matches.folder.flush()
    return Scored(matches, _prepared(job, matches, matches.folder["normalised"], matches), choice)


def _prepared(job: Job, matches: Matches, normalised: pa.Table, counted: Matches) -> Dataset:
    data = Dataset(matches.records, normalised, job.workflow)
    if kept := stored_frequencies(counted):
        data.frequencies = kept
    return data


def require_same_inputs(job: Job, matches: Matches) -> None:
    same_sources = matches.workflow.sources.keys() == job.workflow.sources.keys()
    if not (same_sources and scores_alike(matches.workflow, job.workflow)):
        raise InputError(
            "the attributes, sources or model settings have changed since the records were "
            f"matched, so the {job.options.job} job cannot use them; run the workflow without --job"
        )


def keep_data(matches: Matches, data: Dataset) -> None:
    matches.folder["normalised"] = data.normalised
    if data.workflow.matching.technique == "ml":
        matches.folder.save("frequencies", data.frequencies.save)


def keep_model(matches: Matches, choice: Choice | None) -> None:
    if choice:
        matches.folder.save("model", choice.model.save)


def stored_frequencies(matches: Matches) -> Frequencies | None:
    if matches.workflow.matching.technique == "rules":
        return None
    return Frequencies.load(matches.folder.path / "frequencies")


def hold_steady(data: Dataset, earlier: Matches) -> None:
    if kept := stored_frequencies(earlier):
        data.frequencies = steadied(kept, data.frequencies)


def can_continue(earlier: Matches, workflow: Workflow) -> bool:
    # A reset takes the pairs away, and a renamed source changes which record of a pair is left.
    has_pairs = workflow.matching.technique == "rules" or earlier.folder.file("pairs").exists()
    same_sources = all(
        name in workflow.sources and source.duplicate_free == workflow.sources[name].duplicate_free
        for name, source in earlier.workflow.sources.items()
    )
    return has_pairs and same_sources and scores_alike(earlier.workflow, workflow)


def _marked(job: Job, matches: Matches) -> Flags:
    """The records that a reset wants matched again."""
    if job.staged_job != "reset":
        return np.zeros(len(matches.keys), bool)
    return np.isin(matches.keys, numbers(job.staged_folder()["marks"]["key"]))
