"""What each step of the method is worth: every set is matched again without it.

Errors are 1 - F1 at auto 0.5, and wrong merges are 1 - precision at the default thresholds, both
summed over the sets.
"""

from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

import pandas as pd
from labelled_sets import chosen_sets, study
from scoring_sets import score

from er_ml.matching.comparisons import levels_of
from er_ml.matching.entity_sizes import SizePrior

WITHOUT = {
    "nothing": None,
    "rivals": ("estimation.expected_rivals", lambda _: []),
    "limits on rare relatives": ("rivals.RARE_RELATIVES", 1e9),
    "limits on m": (
        "estimation.levels_of",
        lambda field: [replace(level, max_m=1) for level in levels_of(field)],
    ),
    "frequencies within communities": ("frequencies.COMMUNITIES", ()),
    "frequencies of near values": ("comparisons.FUZZY_FREQUENCY_WEIGHT", 0),
    "the refit under competition": ("training.REFIT", 0),
    "LightGBM": ("model.Model.taught", lambda model, *_: model),
    "the size prior": ("entity_sizes.SizePrior.of", lambda _: SizePrior()),
    "conflicts through a third": ("edges.CONFLICT_COST", 0),
}


def main() -> None:
    folders, rows = chosen_sets(__doc__), {}
    for step, change in WITHOUT.items():
        with patch(f"er_ml.matching.{change[0]}", change[1]) if change else nullcontext():
            found = pd.DataFrame({folder.name: score(folder).figures for folder in folders}).T
        rows[step] = {
            "errors": (1 - found["f1"]).sum(),
            "wrong_merges": (1 - found["auto_precision"]).sum(),
            "auto_recall": found["auto_recall"].mean(),
        } | found["f1"].to_dict()
        print(step, *(f"{name} {value:.4f}" for name, value in rows[step].items()), flush=True)
    with study("ablation") as (tracker, _):
        figures = pd.DataFrame(rows).T.stack().items()
        tracker.log(metrics={f"without {step}.{name}": value for (step, name), value in figures})


if __name__ == "__main__":
    main()
