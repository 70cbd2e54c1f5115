"""Splink's own estimation, with no rival classes, for comparison."""

from copy import deepcopy
from itertools import combinations

import numpy as np
lazy from splink import DuckDBAPI, Linker, block_on
lazy from splink.internals.exceptions import SplinkException

from er_ml.errors import InputError
from er_ml.matching.dataset import Dataset
from er_ml.matching.export import prepared_records, selective_rules
from er_ml.matching.fellegi_sunter import FellegiSunter
from er_ml.sql import database

# Left to converge on clean data, Splink drives an unseen level's m to zero and then raises.
MAX_ITERATIONS, MIN_PROBABILITY = 10, 1e-7


def fit_with_splink(data: Dataset, start: FellegiSunter) -> FellegiSunter:
    """The same comparisons, with the prior, u and m that stock Splink estimates for them."""
    rules = selective_rules(data)
    sessions = next((two for two in combinations(rules, 2) if not {*two[0]} & {*two[1]}), rules[:1])
    if not rules:
        raise InputError("matching.estimation: splink_em finds no attributes to block on")
    settings = {
        "link_type": "dedupe_only",
        "comparisons": deepcopy(start.comparisons),
        "max_iterations": MAX_ITERATIONS,
    }
    with database().cursor() as connection:
        records = DuckDBAPI(connection).register(prepared_records(data))
        linker = Linker(records, settings, log_level="ERROR")
        try:
            sure = [block_on(*rule) for rule in sessions]
            linker.training.estimate_probability_two_random_records_match(sure, recall=0.8)
            linker.training.estimate_u_using_random_sampling(max_pairs=2e5, seed=1)
            for rule in sure:
                linker.training.estimate_parameters_using_expectation_maximisation(
                    rule, estimate_without_term_frequencies=True
                )
        except (SplinkException, ValueError) as error:
            reason = str(error).strip().splitlines()[0]
            raise InputError(
                f"matching.estimation: splink_em failed; use rivals. {reason}"
            ) from None
        trained = linker.misc.save_model_to_json()

    comparisons = deepcopy(start.comparisons)
    for ours, theirs in zip(comparisons, trained["comparisons"], strict=True):
        levels = zip(ours["comparison_levels"][1:], theirs["comparison_levels"][1:], strict=True)
        for level, estimated in levels:
            for key in ("m_probability", "u_probability"):
                level[key] = max(estimated.get(key) or level[key], MIN_PROBABILITY)
    prior = np.clip(trained["probability_two_random_records_match"], 1e-12, 0.5)
    return FellegiSunter(float(prior), comparisons, [])
