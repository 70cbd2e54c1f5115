"""Running steps on Spark, with a shuffle between each two.

Tables cross the shuffle as Arrow streams, one for each sender and receiver. So Spark moves, spills
and retries them without ever turning them into rows, and no type changes on the way.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa
lazy from pyspark.sql import SparkSession

from er_ml.engines.part import Part
from er_ml.engines.shelf import Shelf
from er_ml.errors import InputError, RunFailed
from er_ml.jobs.limits import limited
from er_ml.workflow.compute import Compute

Step = Callable[[Part], Any]
type Session = SparkSession
"""A dataclass evaluates its annotations, which must not load an extra that may be missing."""

MAIL = pa.schema(
    {"to": pa.int32(), "sender": pa.int32(), "name": pa.string(), "content": pa.binary()}
)
SPARK_MAIL = "to int, sender int, name string, content binary"
ANSWER, FAILURE = "<answer>", "<failure>"


@dataclass(frozen=True)
class Cluster:
    spark: Session
    shelf: Shelf
    compute: Compute
    parts: int = 1

    def run(self, *steps: Step) -> list[Any]:
        """Each step on every part, as one Spark job. Gives what the last step returned."""
        mail = self.spark.range(self.parts, numPartitions=self.parts)
        for place, step in enumerate(steps):
            work = partial(_work, step, self.parts, self.shelf, self.compute, place > 0)
            mail = mail.repartitionById(self.parts, "to") if place else mail
            mail = mail.mapInArrow(work, SPARK_MAIL)
        answers = sorted(mail.collect(), key=lambda row: row.sender)
        for row in answers:
            if row.name == FAILURE:
                raise pickle.loads(row.content)
        return [pickle.loads(row.content) for row in answers]

    def alone(self, step: Callable[[Shelf], Any]) -> Any:
        """One task, for work that cannot be split and is too large for the driver."""
        (answer,) = Cluster(self.spark, self.shelf, self.compute).run(lambda p: step(p.shelf))
        return answer


def _work(
    step: Step,
    count: int,
    shelf: Shelf,
    compute: Compute,
    has_mail: bool,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    from pyspark import TaskContext

    task = TaskContext.get()
    assert task
    part, mail = Part(task.partitionId(), count, shelf), list(batches)

    def letter(to: int, name: str, content: bytes) -> pa.RecordBatch:
        return pa.record_batch([[to], [part.number], [name], [content]], schema=MAIL)

    try:
        if not shelf.path.is_dir():
            raise InputError(
                f"a Spark executor cannot see {shelf.path}; ER_ML_HOME, the sources and the "
                "outputs must be at the same paths on every machine"
            )
        if has_mail:
            _open(mail, part)
        with limited(compute.model_copy(update={"workers": task.cpus()})):
            answer = step(part)
    except (InputError, RunFailed) as error:
        # Passed down the steps to the driver. Spark would retry it, and bury it in a stack trace.
        yield from (letter(to, FAILURE, pickle.dumps(error)) for to in range(count))
        return
    yield letter(part.number, ANSWER, pickle.dumps(answer))
    for to, name, table in part.parcels():
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema) as stream:
            stream.write_table(table)
        yield letter(to, name, sink.getvalue().to_pybytes())


def _open(mail: list[pa.RecordBatch], part: Part) -> None:
    letters = [letter for batch in mail for letter in batch.to_pylist()]
    mail.clear()
    for letter in sorted(letters, key=lambda letter: letter["sender"]):
        if letter["name"] == FAILURE:
            raise pickle.loads(letter["content"])
        if letter["name"] != ANSWER:
            part.inbox[letter["name"]].append(pa.ipc.open_stream(letter["content"]).read_all())
