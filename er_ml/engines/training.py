"""Training, in one task: on every record if they fit, and otherwise on a sample."""

from dataclasses import replace
from functools import partial

import numpy as np

from er_ml.arrays import ends
from er_ml.engines.cluster import Cluster
from er_ml.engines.part import Part
from er_ml.engines.shelf import Shelf
from er_ml.engines.spread import Spread, records_of
from er_ml.engines.stored import in_memory
from er_ml.identity.ledger import Decision
from er_ml.jobs.job import Job
from er_ml.jobs.labels import decided_labels
from er_ml.jobs.models import Choice
from er_ml.matching import Model, train
from er_ml.matching.arrays import components
from er_ml.sources import Records
from er_ml.store.snapshot import Matches

MOST_RECORDS = 1_000_000


def new_model(job: Job, cluster: Cluster, spread: Spread) -> Choice:
    job.journal.show("Training the models")
    share = min(1, MOST_RECORDS / max(spread.count, 1))
    if share < 1:
        job.journal.notes.append(f"Trained on a sample of {share:.1%} of the records.")
    cluster.alone(partial(_draw, spread.count, share))
    cluster.run(partial(_keep_drawn, spread))
    return Choice(cluster.alone(partial(_train, spread, job.decisions())))


def trained_on(shelf: Shelf) -> Records:
    return records_of(shelf.whole("sample.ids"), shelf.whole("sample.records"))


def _draw(count: int, share: float, shelf: Shelf) -> None:
    """Whole neighbourhoods, because records drawn one by one would have lost their duplicates."""
    neighbourhood = components(count, *ends(shelf.whole("lookalikes")))
    shelf.publish(drawn=(np.random.default_rng(0).random(count) < share)[neighbourhood].view("i1"))


def _keep_drawn(spread: Spread, part: Part) -> None:
    drawn = part.shelf.lookup("drawn")[spread.rows(part)] > 0
    for name in ("ids", "records", "normalised"):
        part.keep(**{f"sample.{name}": part.kept(name).filter(drawn)})


def _train(spread: Spread, decisions: list[Decision], shelf: Shelf) -> Model:
    ids = shelf.whole("sample.ids")
    data = spread.dataset(np.arange(len(ids)), ids, shelf.whole("sample.normalised"))
    labels = decided_labels(decisions, Matches(0, in_memory(ids=ids), spread.workflow))
    model, _ = train(data, labels)
    # A record has as many duplicates as in the sample, among more strangers.
    prior = model.fellegi_sunter.prior * (len(ids) / spread.count if len(ids) else 1)
    first = replace(model.fellegi_sunter, prior=prior)
    return replace(model, fellegi_sunter=first, record_count=spread.count)
