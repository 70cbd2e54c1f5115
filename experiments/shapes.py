"""The time of a first run on awkward shapes, at two sizes: none may grow with its square."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from labelled_sets import study
from speed import run

from er_ml.sample import write_customers

SIZES = 50_000, 200_000


def customers(folder: Path, records: int) -> tuple[pd.DataFrame, dict]:
    workflow = yaml.safe_load(write_customers(folder, records, seed=5).read_text())
    frames = (pd.read_csv(folder / f"{name}.csv", dtype=str) for name in workflow["sources"])
    truth = pd.read_csv(folder / "truth.csv", dtype=str)
    return pd.concat(frames).merge(truth).assign(source="all"), workflow


def plain(frame: pd.DataFrame, attributes: dict) -> pd.DataFrame:
    return frame


def fifty_attributes(frame: pd.DataFrame, attributes: dict) -> pd.DataFrame:
    random, (person, people) = np.random.default_rng(0), frame["entity_id"].factorize()
    added = {
        f"extra{n}": random.integers(3 * n + 2, size=len(people))[person]
        for n in range(50 - len(attributes))
    }
    attributes |= dict.fromkeys(added, "STRING")
    return frame.assign(**added)


def twenty_sources(frame: pd.DataFrame, attributes: dict) -> pd.DataFrame:
    return frame.assign(source=[f"s{row % 20}" for row in range(len(frame))])


def long_text(frame: pd.DataFrame, attributes: dict) -> pd.DataFrame:
    attributes["notes"] = "STRING"
    streets = [frame["street"].fillna("").sample(frac=1, random_state=n) for n in range(50)]
    return frame.assign(notes=list(map(" ".join, zip(*streets, strict=True))))


def one_common_surname(frame: pd.DataFrame, attributes: dict) -> pd.DataFrame:
    return frame.assign(
        last_name=frame["last_name"].mask(frame["entity_id"].map(int) % 3 == 0, "Kim")
    )


def entities_of_a_hundred(frame: pd.DataFrame, attributes: dict) -> pd.DataFrame:
    """Each value comes from any one of the person's records."""
    people = frame[frame["entity_id"].map(int) <= len(frame) // 100].sort_values("entity_id")
    _, starts, sizes = np.unique(people["entity_id"], return_index=True, return_counts=True)
    random, starts, sizes = np.random.default_rng(0), starts.repeat(100), sizes.repeat(100)
    columns = {name: people[name].array[starts + random.integers(sizes)] for name in people}
    return pd.DataFrame(columns | {"record_id": range(len(starts))})


SHAPES = [
    plain,
    fifty_attributes,
    twenty_sources,
    long_text,
    one_common_surname,
    entities_of_a_hundred,
]


def main() -> None:
    figures = {}
    for shape in SHAPES:
        for records in SIZES:
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch)
                frame, workflow = customers(folder, records)
                frame, workflow["sources"] = shape(frame, workflow["attributes"]), {}
                frame[["source", "record_id", "entity_id"]].to_csv(
                    folder / "truth.csv", index=False
                )
                for name, rows in frame.groupby("source"):
                    rows[["record_id", *workflow["attributes"]]].to_csv(
                        folder / f"{name}.csv", index=False
                    )
                    workflow["sources"][name] = {"path": f"{name}.csv", "id": "record_id"}
                (folder / "workflow.yaml").write_text(yaml.safe_dump(workflow))
                row = run(folder, f"{shape.__name__}.{records}")
            print(row, flush=True)
            figures |= {f"{row['work']}.{name}": row[name] for name in ("seconds", "peak_mb", "f1")}
    with study("shapes") as (tracker, _):
        tracker.log(metrics=figures)


if __name__ == "__main__":
    main()
