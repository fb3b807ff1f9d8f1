"""The report: one HTML file with its pictures inside, and no scripts."""

import base64
import io
import warnings
from collections.abc import Callable
from html import escape
from importlib.resources import files
from typing import Any, Self

from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from widemargin import __version__, plot, theory
from widemargin.report.sections import Section, training_sections
from widemargin.tables.account import Trial
from widemargin.tables.names import listed
from widemargin.tables.settings import CONFIDENCE
from widemargin.theory.display import html_table, tagged

MOST_ASSESSED = 10_000
"""Training rows beyond which the risk report, which costs several fits, is left out."""

PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<h1>{title}</h1>
{body}
<footer>Made by widemargin {version}</footer>
</body>
</html>
"""


def render(summary: dict[str, Any], trial: Trial) -> str:
    """The page for a training's summary. Its pictures are of the model that was tested."""
    data, model, error, *notes = map(_section, training_sections(summary))
    parts = [
        error,
        *_results(trial),
        *notes,
        data,
        model,
        *_search(trial.search),
        _risk(summary, trial),
    ]
    aim = f"Predicting {summary['target']} from" if summary["target"] else "Finding outliers in"
    return PAGE.format(
        title=escape(f"{aim} {summary['file']}"),
        style=files(__package__).joinpath("style.css").read_text("utf-8"),
        body="\n".join(parts),
        version=__version__,
    )


def _section(section: Section) -> str:
    return (
        tagged("h2", [section.title]) + tagged("p", section.sentences) + html_table(section.table)
    )


def _picture(name: str, caption: str, draw: Callable[..., Any], *arguments: Any) -> str:
    """An SVG image, whose text the browser draws with its own fonts, in any script."""
    figure, image = Figure((5.6, 4.2), layout="constrained"), io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": name}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        draw(*arguments, ax=figure.subplots())
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
    return (
        f'<figure><img alt="{name}" src="{source}">'
        f"<figcaption><b>{name}.</b> {caption}</figcaption></figure>"
    )


def _results(trial: Trial) -> list[str]:
    target = trial.model.target
    if target.task == "novelty":
        return []
    if target.task == "regression":
        caption = "Each dot is a held-out row. A good model leaves no pattern around the line."
        return [_picture("Residuals", caption, plot.residuals, trial.truth, trial.predictions)]
    y = target.encode(trial.truth)
    known = [label in trial.model.estimator.classes_ for label in y]
    truth, predictions = (
        [_printable(t) for t in part] for part in (trial.truth, trial.predictions)
    )
    caption = "The held-out rows by true and predicted class. Those off the diagonal are errors."
    pictures = [_picture("Confusion matrix", caption, plot.confusion_matrix, truth, predictions)]
    if any(known) and not trial.model.pairwise:
        caption = "How firmly the held-out rows are decided. Those left of zero are errors."
        tested = trial.model.estimator, trial.X_test[known], y[known]
        pictures.append(_picture("Margins", caption, plot.margin_distribution, *tested))
    return pictures


def _printable(text: str) -> str:
    """SVG is XML, in which a control character is an error."""
    return text if text.isprintable() else repr(text)[1:-1]


def _search(search: Any) -> list[str]:
    if search is None:
        return []
    if hasattr(search, "cv_results_"):
        caption = "The score of each setting that was tried. The star marks the chosen one."
        return [_picture("Search", caption, plot.search_heatmap, search)]
    caption = "Training error and the price of capacity for each setting. The least sum wins."
    return [_picture("Structural risk", caption, plot.structural_risk, search)]


class Preparation(BaseEstimator):  # type: ignore[misc]
    """Stands for preparation and tuning, so that no bound overlooks that they saw the rows."""

    def fit(self, X: Any = None, y: Any = None) -> Self:
        self.fitted_ = True
        return self

    def transform(self, X: Any) -> Any:
        return X


def _risk(summary: dict[str, Any], trial: Trial) -> str:
    if summary["task"] == "novelty":
        return ""
    title = "What learning theory says"
    if len(trial.y) > MOST_ASSESSED:
        reason = f"It is worked out for up to {MOST_ASSESSED:,} rows. The held-out error stands."
        return _section(Section(title, [reason]))
    try:
        report = theory.risk_report(
            make_pipeline(Preparation().fit(), trial.model.estimator),
            trial.X,
            trial.y,
            delta=round(1 - CONFIDENCE, 12),
            X_test=trial.X_test,
            y_test=trial.model.target.encode(trial.truth),
        )
    except (TypeError, ValueError) as error:
        return _section(Section(title, [f"There is no risk report for this model. {error}"]))
    sentences = [
        (
            "Risk is the error to expect on new rows from the same source. A guarantee is a limit "
            f"on it that fails with a chance of at most {1 - CONFIDENCE:.0%}. A heuristic helps to "
            "compare models, and promises nothing. A vacuous bound says only that a rate is at "
            "most 100%."
        ),
        "The figures are for the model that was tested, before its refit on all the rows.",
    ]
    if summary["task"] == "regression":
        sentences.append(
            f"They are in units of {trial.model.target.scale:.5g}, the target's spread."
        )
    if len(labels := trial.model.target.labels) > 2:
        sentences.append(f"The details number the classes from 0: {listed(labels)}.")
    if summary["split"]["by"] != "class":
        sentences.append("Every guarantee assumes independent rows, which these may not be.")
    details = (
        f"<details><summary>Every bound and estimate</summary>{report._repr_html_()}</details>"
    )
    return _section(Section(title, [report.verdict, *sentences])) + details
