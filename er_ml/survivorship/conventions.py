"""How each source writes its dates and numbers, which a few of its records cannot tell."""

from collections.abc import Collection

from er_ml.arrays import whole
from er_ml.attributes.dates import date_votes
from er_ml.attributes.numbers import number_votes
from er_ml.sources import Records
from er_ml.sources.records import Votes
from er_ml.survivorship.plan import DATE_TYPES, plan
from er_ml.survivorship.readings import ways_to_read
from er_ml.workflow import AttributeType, Workflow

READING_STRATEGIES = ("recency", "min", "max", "sum")

Reading = tuple[str, str]
"""A column, and "date" or "number"."""


def ranked_readings(workflow: Workflow, columns: list[str]) -> set[Reading]:
    """What survivorship reads, to put records in order or to add them up."""
    return {
        (column, way)
        for choice in plan(workflow, columns)
        if choice.strategy and choice.strategy.strategy in READING_STRATEGIES
        for column in [choice.strategy.column or choice.columns[0]]
        for way in ways_to_read(workflow, column, choice.strategy)
        if way != "string"
    }


def normalised_readings(workflow: Workflow) -> set[Reading]:
    ways = dict.fromkeys(DATE_TYPES, "date") | {AttributeType.NUMBER: "number"}
    return {(name, ways[a.type]) for name, a in workflow.attributes.items() if a.type in ways}


def count_votes(records: Records, workflow: Workflow, readings: Collection[Reading]) -> Votes:
    """The votes of several sets of records add up."""
    attributes, votes = workflow.attributes, {}
    for name, way in readings:
        given = whole(records.values[name]), records.source, workflow.region
        birth = name in attributes and attributes[name].type is AttributeType.DATE_OF_BIRTH
        votes[name, way] = (
            date_votes(*given, birth=birth) if way == "date" else number_votes(*given)
        )
    return votes
