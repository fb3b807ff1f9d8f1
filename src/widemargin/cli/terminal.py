"""Results go to standard output, and all else to standard error. Users' text is never markup."""

import json
import sys
import unicodedata
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from typer import Exit

from widemargin.report.sections import Section

BAD_INPUT, INTERRUPTED = 1, 130
"""Exit codes. Typer gives 2 for a mistake in the arguments."""

_DIRECTIONS = {"LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


def harmless(text: str) -> str:
    r"""The text, with any character that would steer a terminal spelt out.

    >>> print(harmless("\x1b[31mé"))
    \x1b[31mé
    """
    return "".join(
        ascii(c)[1:-1]
        if unicodedata.category(c) in ("Cc", "Cs") or unicodedata.bidirectional(c) in _DIRECTIONS
        else c
        for c in text
    )


def say(text: str) -> None:
    """Report progress, or a doubt."""
    print(harmless(text), file=sys.stderr, flush=True)


def show(sections: Iterable[Section]) -> None:
    """Print an account for reading."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    console = Console()

    def text(words: str, style: str = "") -> Text:
        encodable = harmless(words).encode(console.encoding, "backslashreplace")
        return Text(encodable.decode(console.encoding), style)

    for section in sections:
        console.print(text(section.title, "bold"))
        for sentence in section.sentences:
            console.print(text(sentence), soft_wrap=True)
        if section.table:
            columns = (Column(text(name), overflow="fold") for name in section.table[0])
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False)
            for row in section.table[1:]:
                table.add_row(*map(text, row))
            console.print(table)
        console.print()


def show_json(result: dict[str, Any]) -> None:
    """Print a result for a script."""
    print(json.dumps(result, indent=2))


@contextmanager
def reporting() -> Iterator[list[str]]:
    """Turn a user's mistake into a message and an exit code. The list gathers any warnings."""
    heard: list[str] = []

    def hear(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := " ".join(str(message).split())) not in heard:
            heard.append(text)
            say(f"warning: {text}")

    with warnings.catch_warnings():
        warnings.showwarning = hear
        try:
            yield heard
        except BrokenPipeError:
            raise  # the reader has had enough, and Typer ends quietly
        except KeyboardInterrupt:
            say("Interrupted.")
            raise Exit(INTERRUPTED) from None
        except (ValueError, OSError, ImportError, MemoryError) as error:
            say(f"error: {_message(error)}")
            raise Exit(BAD_INPUT) from None


def _message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return "Out of memory. Use fewer rows or columns, --machine linear, or --n-landmarks."
    return str(error).strip().replace("\n", " ")
