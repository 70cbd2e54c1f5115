"""A run in a few lines."""

from er_ml.cli.output import print_json, print_table
lazy from er_ml import Result

COMPARED = ("entities", "tasks", "precision", "recall", "f1", "bcubed_f1", "average_precision")


def print_result(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result.to_dict())
        return
    if result.comparison:
        rows = [{"model": model} | metrics for model, metrics in result.comparison.items()]
        print_table(rows, "model", *(name for name in COMPARED if name in rows[0]))
        print()
    print("\n".join([*_lines(result), *result.notes]))


def _lines(result: Result) -> list[str]:
    counts, metrics = result.counts, result.metrics
    seconds = sum(step["seconds"] or 0 for step in result.steps)
    kind = "Experiment" if result.comparison else f"Run {result.run}" if result.run else "Dry run"
    model = f", with model version {result.model_version}" if result.model_version else ""
    lines = [f"{kind} of {result.name} took {seconds:.1f} s{model}."]
    if result.job == "reset":
        lines.append(
            "Dropped {pairs_reset:,} pairs; {records_reset:,} records are to match again.".format(
                **counts
            )
        )
    elif result.job == "match":
        lines.append(
            "{auto_links:,} links and {tasks:,} tasks wait for `--job merge`.".format(**metrics)
        )
    elif result.out is None and result.preview:
        lines.append(f"It would give {result.preview}.")
        lines += [f"It would need confirmation: {alarm}." for alarm in result.preview.alarms]
    else:
        lines.append(
            "{records:,} records are {entities:,} entities; {tasks:,} tasks await review.".format(
                **counts
            )
        )
        if result.preview and result.preview.new < result.preview.entities:
            lines.append(
                "This run changed: {new:,} new, {added_to:,} added to, {merges:,} merges, "
                "{splits:,} splits, {retired_ids:,} retired ids.".format(**vars(result.preview))
            )
    if skipped := counts.get("records_skipped"):
        lines.append(f"{skipped:,} rows were skipped; see the `rejected` file.")
    if failed := counts.get("groups_failed"):
        lines.append(f"{failed:,} entities are invalid or in conflict; see the `invalid` file.")
    if not result.comparison and (
        scores := [n for n in ("precision", "recall", "f1") if n in metrics]
    ):
        lines.append(f"Against the truth: {', '.join(f'{n} {metrics[n]:.4f}' for n in scores)}.")
    lines.append(f"Results: {result.out}" if result.out else "Nothing was published.")
    return lines
