"""The options, declared once. Those of Layout and Settings take their types from the fields."""

import inspect
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from types import GenericAlias
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from widemargin.tables.layout import Layout
from widemargin.tables.settings import Settings

_COLUMN: dict[str, Any] = {"metavar": "COLUMN"}

_OPTIONS: dict[str, Any] = {
    "target": Option(
        "--target",
        "-t",
        help="The column to predict: a name, a number from 1, or 'last'.",
        **_COLUMN,
    ),
    "task": Option(help="By default, the target's values decide."),
    "ignore": Option(help="Leave a column out. Repeat for more.", **_COLUMN),
    "numeric": Option(help="Use a column as numbers.", **_COLUMN),
    "categorical": Option(help="Use a column as categories.", **_COLUMN),
    "text": Option(help="Use a column as free text.", **_COLUMN),
    "scale": Option(help="Bring the numbers to a common scale."),
    "machine": Option(help="By default svm, or one-class for --task novelty."),
    "kernel": Option(
        help="rbf (the default), linear, poly, sigmoid, laplacian, kmod, bspline, fourier, "
        "spectrum, or a formula such as 'rbf(gamma=0.1) + 2 * normalized(poly(degree=2))'."
    ),
    "C": Option("--C", "-C", help="The cost of errors. Tuned unless given."),
    "gamma": Option(help="The kernel's inverse width. Tuned unless given."),
    "nu": Option(help="For the machines nu, one-class and svdd."),
    "epsilon": Option(help="A regression's tube, in the target's units."),
    "degree": Option(help="For the kernels poly and bspline."),
    "coef0": Option(help="For the kernels poly and sigmoid."),
    "param": Option(metavar="NAME=VALUE", help="Any other parameter, such as loss=squared_hinge."),
    "class_weight": Option(metavar="CLASS=WEIGHT", help="Repeat for more, or give 'balanced'."),
    "probability": Option("--probability", help="Also learn the classes' probabilities."),
    "image_shape": Option(metavar="HxW", help="Rows are images: also learn from shifted copies."),
    "n_landmarks": Option(min=1, help="Approximate the kernel with this many rows."),
    "device": Option(help="Where to compute kernel values in training, such as cuda."),
    "jobs": Option(help="Threads to use. By default, all the cores."),
    "select": Option(help="How to tune."),
    "metric": Option(help="What to tune for, such as balanced_accuracy, f1_macro, auc or mae."),
    "folds": Option(min=2, max=100, help="For cross-validation."),
    "max_time": Option(metavar="SECONDS", help="End the tuning after this long."),
    "holdout": Option(min=0.01, max=0.9, help="The share of rows to test on."),
    "group": Option(help="Keep rows with the same value on one side of every split.", **_COLUMN),
    "time": Option(help="Always test on rows later than those trained on.", **_COLUMN),
    "seed": Option(min=0, help="For the splits."),
    "format": Option(help="The kind of file. By default, its content decides."),
    "encoding": Option(help="Such as utf-8, cp1252 or gb18030. Detected by default."),
    "delimiter": Option(help="One character, 'tab' or 'space'. Detected by default."),
    "quotes": Option(help="Whether quotation marks enclose cells."),
    "decimal": Option(help="The decimal mark."),
    "date_order": Option(help="Whether 01/02/2024 starts with the day or the month."),
    "header_line": Option(min=0, help="The line with the columns' names, or 0 if there is none."),
    "last_line": Option(min=1, help="The line on which the table ends."),
    "skip_line": Option(
        metavar="N", help="Leave out a line, such as one of units. Repeat for more."
    ),
    "sheet": Option(help="The sheet of a workbook."),
    "missing": Option(metavar="WORD", help="Another word for a missing value. Repeat for more."),
    "not_missing": Option(metavar="WORD", help="Take a word such as NA for a real value."),
}


def _parsed_as(kind: Any) -> Any:
    """Typer gathers a repeated option in a list, where the records keep a tuple."""
    return GenericAlias(list, get_args(kind)[0]) | None if get_origin(kind) is tuple else kind


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each field of a command's Layout and Settings parameters as an option."""
    own = inspect.signature(command).parameters.values()
    records = {each.name: each.annotation for each in own if each.annotation in (Layout, Settings)}
    options = [
        inspect.Parameter(
            field.name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None if field.default == () else field.default,
            annotation=Annotated[_parsed_as(field.type), _OPTIONS[field.name]],
        )
        for record in records.values()
        for field in fields(record)
    ]

    @wraps(command)
    def gathered(**given: Any) -> None:
        for name, record in records.items():
            values = {field.name: given.pop(field.name) for field in fields(record)}
            given[name] = record(
                **{
                    k: tuple(v) if isinstance(v, list) else v
                    for k, v in values.items()
                    if v is not None
                }
            )
        command(**given)

    kept = [each for each in own if each.name not in records]
    gathered.__signature__ = inspect.Signature(kept + options)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in kept + options}
    return gathered
