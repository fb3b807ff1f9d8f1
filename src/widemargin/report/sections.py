"""The words and tables that the terminal and the web page both show. None of it is markup."""

from dataclasses import dataclass, field
from typing import Any

from widemargin.tables.settings import CONFIDENCE
from widemargin.theory.display import rounded_up

MOST_ROWS = 40
"""In a table that is meant for reading. JSON has them all."""

SPLITS = {
    "class": "chosen at random",
    "group": "in whole groups chosen at random",
    "time": "the latest ones",
}


@dataclass(frozen=True)
class Section:
    """Sentences, and perhaps a table whose first row is its header."""

    title: str
    sentences: list[str]
    table: list[list[str]] = field(default_factory=list)


def training_sections(summary: dict[str, Any]) -> list[Section]:
    """The data, the model, and its error."""
    sections = [_data(summary), model_section(summary["model"], summary), _held_out(summary)]
    return sections + notes_section(summary["notes"])


def notes_section(notes: list[str]) -> list[Section]:
    """The choices and doubts that the user should know of, if there are any."""
    return [Section("Notes", notes)] if notes else []


def _data(summary: dict[str, Any]) -> Section:
    classes = len(summary["classes"])
    aim = {
        "classification": f"classification of {summary['target']} into {classes} classes",
        "regression": f"regression of {summary['target']}, which is standardised for training",
        "novelty": "to find rows that are unlike these",
    }[summary["task"]]
    sentences = [f"{summary['rows']:,} rows of {summary['file']}. The task is {aim}."]
    uses: dict[str, list[str]] = {}
    for column in summary["columns"]:
        uses.setdefault(column["use"], []).append(column["name"])
    rows = [
        [
            ", ".join(names[:MOST_ROWS])
            + f" and {len(names) - MOST_ROWS:,} more" * (len(names) > MOST_ROWS),
            use,
        ]
        for use, names in sorted(uses.items(), key=lambda item: not item[0].startswith("left"))
    ]
    return Section("Data", sentences + _dropped(summary), _table(["columns", "use"], rows))


def model_section(model: dict[str, Any], summary: dict[str, Any] | None = None) -> Section:
    """The machine, and how its parameters were chosen."""
    settings = ", ".join(f"{name} = {_shown(value)}" for name, value in model["parameters"].items())
    sizes = [
        f"{model[key]:,} {key.replace('_', ' ')}"
        for key in ("features", "support_vectors")
        if model[key] is not None
    ] + ["probabilities"] * model["probabilities"]
    sentences = [f"{model['machine']} with {settings}.", f"It has {' and '.join(sizes)}."]
    if summary and (tuning := summary["tuning"]):
        aim = f" for {tuning['metric']}" if "metric" in tuning else ""
        sentences.append(
            f"It was chosen from {tuning['candidates']} candidates by {tuning['method']}{aim}, "
            f"on {summary['split']['training_rows']:,} rows."
        )
    if summary:
        sentences.append(f"After the test, it was refitted on all {summary['rows']:,} rows.")
    return Section("Model", sentences)


def _held_out(summary: dict[str, Any]) -> Section:
    scores, by = summary["held_out"], summary["split"]["by"]
    found = score_section(summary["task"], scores, summary["classes"], "Held-out error")
    opening = f"Neither preparation nor tuning saw these {scores['rows']:,} rows, {SPLITS[by]}."
    caveat = ["The bound treats rows as independent. Here they may not be, so it may be too tight."]
    return Section("Test", [opening, *found.sentences, *caveat * (by != "class")], found.table)


def score_section(
    task: str,
    scores: dict[str, Any],
    classes: list[dict[str, Any]] | None = None,
    name: str = "Error",
) -> Section:
    """The error, its bound and the baseline. Of the `classes`, even untested ones are listed."""
    if task == "regression":
        return Section("Error", _regression(scores) + _dropped(scores))
    bound = rounded_up(scores["error_bound"])
    what = "Called outliers" if task == "novelty" else name
    sentences = [
        (
            f"{what}: {scores['error']:.2%} ({scores['errors']:,} of {scores['rows']:,}). With "
            f"{CONFIDENCE:.0%} confidence, the true rate is at most {bound:.2%}."
        )
    ]
    if task == "novelty":
        return Section("Outliers", sentences)
    baseline = scores["baseline"]
    sentences.append(
        f"Baseline: always answering {baseline['prediction']} has an error of "
        f"{baseline['error']:.2%}." + _no_better(scores["error"], baseline["error"])
    )
    tested = {each["label"]: each for each in scores["classes"]}
    rows = [
        [each["label"], "0", "not tested"] for each in classes or [] if each["label"] not in tested
    ]
    rows += [
        [each["label"], f"{each['rows']:,}", f"{each['recall']:.1%}"]
        for each in sorted(tested.values(), key=lambda each: (each["recall"], each["label"]))
    ]
    return Section("Error", sentences + _dropped(scores), _table(["class", "rows", "recall"], rows))


def _regression(scores: dict[str, Any]) -> list[str]:
    bound, r2, baseline = scores["rmse_bound"], scores["r2"], scores["baseline"]
    sure = f"{CONFIDENCE:.0%}"
    return [
        f"Root mean square error: {scores['rmse']:.5g}."
        + ("" if bound is None else f" With about {sure} confidence, it is at most {bound:.5g}."),
        f"Mean absolute error: {scores['mae']:.5g}." + ("" if r2 is None else f" R²: {r2:.4f}."),
        f"Baseline: always answering {baseline['prediction']:.5g} has a root mean square error of "
        f"{baseline['rmse']:.5g}." + _no_better(scores["rmse"], baseline["rmse"]),
    ]


def _no_better(error: float, baseline: float) -> str:
    return " The model does no better." * (error >= baseline)


def _dropped(counts: dict[str, Any]) -> list[str]:
    count = counts.get("rows_without_target")
    return [f"Dropped {count:,} row{'s' * (count > 1)} with no target."] if count else []


def _table(header: list[str], rows: list[list[str]]) -> list[list[str]]:
    more = [f"and {len(rows) - MOST_ROWS:,} more", *[""] * (len(header) - 1)]
    return [header, *rows[:MOST_ROWS], *[more] * (len(rows) > MOST_ROWS)]


def _shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)
