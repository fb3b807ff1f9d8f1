"""The commands that apply a model to a table: `predict` and `evaluate`."""

import sys
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from widemargin.cli.files import open_data, open_model, reading_notes, tell_notes
from widemargin.cli.outputs import check_outputs
from widemargin.cli.terminal import say, show, show_json
from widemargin.formats.atomic import replacing
from widemargin.report import sections
from widemargin.tables import evaluation
from widemargin.tables.layout import Layout
from widemargin.tables.model import TableModel
from widemargin.tables.reading import read_pieces, read_table
from widemargin.tables.writing import prediction_columns, write_csv

NOT_CSV = {".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".bz2", ".xz", ".zip", ".zst"}


def predict(
    path: Path,
    data: Path,
    output: Path | None,
    layout: Layout,
    keep: list[str],
    probabilities: bool,
    margins: bool,
    as_json: bool,
) -> None:
    """Write a row for each of the data's, a piece at a time."""
    source, suffix = open_data(data, layout), output.suffix.lower() if output else ""
    check_outputs([path, data], output)
    if suffix in NOT_CSV:
        raise ValueError(f"Predictions are plain text, so end {output} with .csv or .tsv.")
    if as_json and not output:
        raise ValueError("--json prints a summary, so give -o for the predictions.")
    model = open_model(path)
    source.usual = model.conventions
    if probabilities and not hasattr(model.estimator, "predict_proba"):
        raise ValueError(f"{path} has no probabilities. Train a classifier with --probability.")
    if margins and not hasattr(model.estimator, "decision_function"):
        raise ValueError(f"{path} is a regression, which has no margins. Leave out --margins.")

    def pieces() -> Iterator[list[tuple[str, Any]]]:
        for table in read_pieces(source, _names(model)):
            yield prediction_columns(
                model, table, keep=keep, probabilities=probabilities, margins=margins
            )

    with replacing(output) if output else nullcontext(sys.stdout.buffer) as file:
        count = write_csv(file, pieces(), "\t" if suffix == ".tsv" else ",")
        file.flush()
    tell_notes(source)
    if output:
        say(f"Wrote {count:,} predictions to {output}")
    if as_json:
        show_json({"rows": count, "output": str(output), "notes": reading_notes(source)})


def evaluate(path: Path, data: Path, target: str | None, layout: Layout, as_json: bool) -> None:
    """Score a model on rows with known targets."""
    source, model = open_data(data, layout), open_model(path)
    source.usual = model.conventions
    scores = evaluation.evaluate(model, read_table(source, [*_names(model), target or ""]), target)
    if model.summary.get("file") == data.name:
        source.note(
            "The model was trained on a file of this name. If these are the same rows, the error "
            "is too hopeful: `widemargin info` shows the held-out one."
        )
    notes = reading_notes(source)
    if as_json:
        show_json(scores | {"notes": notes})
    else:
        show([sections.score_section(scores["task"], scores), *sections.notes_section(notes)])


def _names(model: TableModel) -> list[str]:
    return model.columns or [model.target.column]
