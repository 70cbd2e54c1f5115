"""The bench's answers in a terminal."""

from er_ml.cli.output import cell, print_json, print_table
lazy from er_ml.research.display import Shown


def print_answer(answer: Shown, as_json: bool) -> None:
    if as_json:
        print_json(answer.to_dict())
        return
    view = answer.view()
    print(cell(view.headline))
    for rows in filter(None, view.tables):
        print()
        print_table(rows)
    if view.notes:
        print("", *map(cell, view.notes), sep="\n")
