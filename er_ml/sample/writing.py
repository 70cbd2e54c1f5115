"""Writing generated customers to a folder, a batch at a time."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow.csv import CSVWriter, WriteOptions

from er_ml.errors import InputError
from er_ml.sample.draws import concat, digits
from er_ml.sample.people import make_people
from er_ml.sample.places import Country
from er_ml.sample.systems import SYSTEMS

BATCH_RECORDS = 100_000
RECORDS_PER_PERSON = 2
COLUMNS = ["record_id", "first_name", "last_name", "dob", "email", "phone", "street", "city", "zip"]
TRUTH_COLUMNS = ["source", "record_id", "entity_id"]

WORKFLOW = """\
name: customers
description: Generated customers in three systems
region: US
attributes:
  first_name: NAME_FIRST
  last_name: NAME_LAST
  dob: DATE_OF_BIRTH
  email: EMAIL
  phone: FULL_PHONE
  street: ADDRESS_STREET1
  city: ADDRESS_CITY
  zip: ADDRESS_POSTALCODE
sources:
  crm: {path: crm.csv, id: record_id}
  web: {path: web.csv, id: record_id}
  billing: {path: billing.csv, id: record_id}
"""
SAMPLE_SURVIVORSHIP = """\
survivorship:
  attributes:
    updated: {strategy: max, type: date}
    opt_in: {strategy: recency, column: updated, type: date}
"""


def write_customers(folder: str | Path, records: int = 100_000, seed: int = 0) -> Path:
    """Write three sources, truth.csv and workflow.yaml, and return the workflow's path.

    The sources hold exactly `records` records between them. Memory does not grow with that number.
    """
    return _write(Path(folder), records, seed, COLUMNS, WORKFLOW)


def write_sample(folder: str | Path) -> Path:
    """Write the built-in sample: 1,500 customers' records, with two columns that are carried."""
    columns = [*COLUMNS, "updated", "opt_in"]
    return _write(Path(folder), 1_500, 0, columns, WORKFLOW + SAMPLE_SURVIVORSHIP)


def _write(folder: Path, records: int, seed: int, columns: list[str], workflow: str) -> Path:
    if records < 1:
        raise InputError(f"records should be at least 1, not {records}")
    _refuse_to_replace_others(path := folder / "workflow.yaml")
    folder.mkdir(parents=True, exist_ok=True)
    # First, so that the files of an interrupted call are known as generated.
    path.write_text(workflow, encoding="utf-8")
    with ExitStack() as files:

        def start(name: str, header: list[str]) -> CSVWriter:
            schema = pa.schema(dict.fromkeys(header, pa.string()))
            plain = WriteOptions(quoting_style="none", quoting_header="none")
            return files.enter_context(
                CSVWriter(folder / f"{name}.csv", schema, write_options=plain)
            )

        truth = start("truth", TRUTH_COLUMNS)
        sources = {system.name: start(system.name, columns) for system in SYSTEMS}
        for source, table in _batches(records, seed):
            sources[source].write(table.select(columns))
            truth.write(table.select(TRUTH_COLUMNS))
    return path


def _refuse_to_replace_others(workflow: Path) -> None:
    if workflow.exists() and workflow.read_bytes().startswith(WORKFLOW.encode()):
        return
    tables = (workflow.with_name(f"{name}.csv") for name in ("truth", *(s.name for s in SYSTEMS)))
    for file in (workflow, *tables):
        if file.exists() and file.stat().st_size:
            raise InputError(f"{file} exists, and was not generated; name another folder")


def _batches(records: int, seed: int) -> Iterator[tuple[str, pa.Table]]:
    """Records with their truth, source by source. Batches share a country but no household."""
    rng = np.random.default_rng(seed)
    country = Country.for_records(rng, records)
    written = dict.fromkeys(SYSTEMS, 0)
    entities = 0
    while left := records - sum(written.values()):
        count = min(left, BATCH_RECORDS)
        people = make_people(rng, country, count // 3 + 1, records // RECORDS_PER_PERSON)
        copies = rng.geometric(1 / RECORDS_PER_PERSON, len(people.born))
        # Shuffled, so that neither a record's id nor its position hints at its entity.
        person = rng.permutation(np.repeat(np.arange(len(copies)), copies)[:count])
        keeper = rng.choice(len(SYSTEMS), len(person), p=[system.share for system in SYSTEMS])
        for position, system in enumerate(SYSTEMS):
            own = person[keeper == position]
            numbers = written[system] + np.arange(len(own)) + 1
            labels = {
                "source": pa.repeat(system.name, len(own)),
                "record_id": concat(system.name[0].upper(), digits(numbers, len(str(records)))),
                "entity_id": digits(entities + own + 1),
            }
            yield system.name, pa.table(labels | system.records(rng, people, own))
            written[system] += len(own)
        entities += int(person.max()) + 1
