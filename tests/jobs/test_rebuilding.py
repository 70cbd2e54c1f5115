"""Golden records that are built a few at a time equal those of a whole run."""

import random

import pytest

import er_ml


def golden_and_lineage(result):
    lineage = result.lineage.fillna("").astype(str)
    return result.golden.to_json(), sorted(lineage.itertuples(index=False))


@pytest.mark.parametrize("seed", range(4))
def test_an_incremental_run_gives_the_golden_records_of_a_full_one(scenario, seed):
    luck = random.Random(seed)

    def record():
        tax, name, note = luck.randrange(12), luck.choice("ABC"), luck.choice("xyz")
        return f"tax={tax} name={name} note={note}"

    scenario.configure(
        identity={"on_change": luck.choice(["keep_id", "new_id"])},
        survivorship={"attributes": {"note": {"strategy": "aggregation"}}} if seed % 2 else {},
    )
    scenario.put(**{f"r{n}": record() for n in range(30)}).run()
    for _ in range(5):
        decisions, names = scenario.project().decisions, sorted(scenario.records)
        pin = decisions.pin(f"s/{luck.choice(names)}", "name", "Pinned")
        decisions.same(*(f"s/{name}" for name in luck.sample(names, 2)))
        scenario.drop(luck.choice(names)).put(**{f"r{luck.randrange(40)}": record()})
        rebuilt = golden_and_lineage(scenario.run(incremental=True))
        assert rebuilt == golden_and_lineage(er_ml.run(scenario.file, job="survivorship"))
        if luck.random() < 0.5:
            decisions.undo(pin.id)


def test_a_stewards_merge_reads_dates_as_the_whole_source_writes_them(scenario):
    scenario.configure(
        region="US", survivorship={"default": {"strategy": "recency", "column": "note"}}
    )
    scenario.put(
        a="tax=1 name=February note=05/02/2020",
        b="tax=2 name=March note=01/03/2020",
        c="tax=3 name=DayFirst note=25/01/2020",
    ).run()
    assert scenario.project().entities.preview("s/a", "s/b")["name"] == "March"
    scenario.project().decisions.same("s/a", "s/b")
    assert scenario.golden("a")["name"] == "March"
