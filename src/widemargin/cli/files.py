"""The files that a command reads and writes."""

from dataclasses import replace
from pathlib import Path

from widemargin.cli.terminal import say
from widemargin.storage import load
from widemargin.tables.bare import BareModel
from widemargin.tables.layout import Layout
from widemargin.tables.model import TableModel
from widemargin.tables.names import quoted
from widemargin.tables.sources import Source

DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def open_data(path: Path, layout: Layout) -> Source:
    """A data file, which is read more than once, and so cannot be a pipe."""
    if not path.is_file():
        problem = "is not a plain file. Save the data in one" if path.exists() else "does not exist"
        raise ValueError(f"{path} {problem}.")
    delimiter = layout.delimiter and DELIMITERS.get(layout.delimiter.lower(), layout.delimiter)
    if delimiter and (len(delimiter) > 1 or delimiter in '"\r\n'):
        raise ValueError(f"--delimiter takes one character, tab or space, not {quoted(delimiter)}.")
    return Source(path, replace(layout, delimiter=delimiter))


def open_model(path: Path) -> TableModel:
    """A model that `train` wrote, or an estimator that was saved from Python."""
    model = load(path)
    return model if isinstance(model, TableModel) else BareModel.around(model)


def reading_notes(source: Source) -> list[str]:
    """What reading a file for a finished model had to decide."""
    return source.notes + [
        f"Column {quoted(name)} has new categories, which count as none of the known ones: {words}."
        for name, words in source.unseen.items()
    ]


def tell_notes(source: Source) -> None:
    """Put the notes on standard error."""
    for note in reading_notes(source):
        say(f"note: {note}")
