"""A model's scores on a file that has the true values."""

from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.tables.model import TableModel
from widemargin.tables.names import listed
from widemargin.tables.scores import score, trivial_guess
from widemargin.tables.table import Table


def evaluate(model: TableModel, table: Table, column: str | None = None) -> dict[str, Any]:
    """The scores, in JSON's types. The true values are in `column`, or where they were."""
    task, rows, truth, guess = model.target.task, np.arange(len(table)), None, None
    if task != "novelty":
        name = table.find(column) if column else model.target_in(table)
        if not model.steps:  # a bare estimator takes every column but this one
            model = replace(model, target=replace(model.target, column=name))
        rows, values = model.target.read(table, name)
        truth = values[rows]
        trained = model.summary.get("held_out", {}).get("baseline", {})
        guess = trained.get("prediction", trivial_guess(task, truth))
        if task == "classification" and (new := set(truth) - set(model.target.labels)):
            table.source.note(
                f"The model knows no class {listed(sorted(new))}, so those rows count as errors. "
                f"Its classes are {listed(model.target.labels)}."
            )
    scores = score(task, truth, model.predict(model.features(table, rows)), guess)
    return {"task": task, "rows_without_target": len(table) - len(rows), **scores}
