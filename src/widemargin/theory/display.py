"""How figures and tables are shown, in every report."""

import math
from collections.abc import Iterable, Sequence
from html import escape


def rounded_up(bound: float) -> float:
    """To four decimals, so that what is shown is still a bound.

    >>> rounded_up(0.12341), rounded_up(0.07)
    (0.1235, 0.07)
    """
    return math.ceil(bound * 1e4 - 1e-9) / 1e4


def tagged(tag: str, texts: Iterable[str], attributes: str = "") -> str:
    """Each text, escaped, as an HTML element."""
    return "".join(f"<{tag}{attributes}>{escape(text)}</{tag}>" for text in texts)


def html_table(rows: Sequence[Sequence[str]], attributes: str = "") -> str:
    """A table whose first row is its header. Each cell has the `attributes`."""
    cells = (tagged("td" if k else "th", row, attributes) for k, row in enumerate(rows))
    return f"<table>{''.join(f'<tr>{each}</tr>' for each in cells)}</table>" if rows else ""
