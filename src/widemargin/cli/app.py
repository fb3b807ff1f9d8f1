"""The commands' arguments and help."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from widemargin import __version__
from widemargin.cli import LIBSVM_PROGRAMS
from widemargin.cli.options import spread
from widemargin.cli.startup import importing
from widemargin.cli.terminal import reporting
from widemargin.tables.layout import Layout
from widemargin.tables.settings import Settings

Data = Annotated[Path, Argument(metavar="DATA", help="CSV, TSV, Excel, Parquet or LIBSVM text.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]

# Plain help: Rich takes longer to import than all the rest.
app = Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(asked: bool) -> None:
    if asked:
        print(f"widemargin {__version__}")
        raise Exit


@app.callback()
def widemargin(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Support vector machines: from a table to a tuned model and an honest error estimate."""


@app.command()
@spread
def train(
    data: Data,
    *,
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The file to write.")],
    report: Annotated[Path | None, Option(metavar="HTML", help="Also write a report.")] = None,
    json: Json = False,
    settings: Settings,
    layout: Layout,
) -> None:
    """Prepare a table, tune a model, test it and save it."""
    with reporting() as warned:
        with importing():
            from widemargin.cli import train as command

        command.train(data, output, report, settings, layout, json, warned)


@app.command()
@spread
def predict(
    model: Model,
    data: Data,
    *,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="CSV", help="By default, standard output.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add one for each class.")
    ] = False,
    margins: Annotated[bool, Option("--margins", help="Add the decision values.")] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy a column. Repeat for more.")
    ] = None,
    json: Json = False,
    layout: Layout,
) -> None:
    """Write a prediction for each row."""
    with reporting():
        with importing():
            from widemargin.cli import commands

        commands.predict(model, data, output, layout, keep or [], probabilities, margins, json)


@app.command()
@spread
def evaluate(
    model: Model,
    data: Data,
    *,
    target: Annotated[
        str | None, Option("--target", "-t", metavar="COLUMN", help="By default, as in training.")
    ] = None,
    json: Json = False,
    layout: Layout,
) -> None:
    """Measure a model's error on rows with known targets."""
    with reporting():
        with importing():
            from widemargin.cli import commands

        commands.evaluate(model, data, target, layout, json)


@app.command()
def info(model: Model, json: Json = False) -> None:
    """Show what a model is, and how it was made."""
    with reporting():
        from widemargin.cli import info as command

        command.info(model, json)


# These are here to be listed. `main` hands them their arguments before Typer can parse any.
for _name, _job in LIBSVM_PROGRAMS.items():
    app.command(_name, help=f"{_job} as LIBSVM's {_name} does, with its flags.")(lambda: None)
