"""What all the pictures share. Matplotlib is imported only once one is drawn."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

BLUE, ORANGE, GREEN, INK, GREY = "#0072b2", "#d55e00", "#009e73", "#222222", "#888888"
COLOURS = [BLUE, ORANGE, GREEN, "#cc79a7", "#e6ab02", "#56b4e9", "#7f3c8d", "#8c564b", GREY]

MOST_TICKS, LONGEST_LABEL = 25, 30


def axes(ax: Any) -> Any:
    """The given axes, or those of a new figure. Only a new figure brings in pyplot."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def label(value: Any) -> str:
    """A short name for a user's value. Whatever shows it must set `parse_math=False`."""
    fractional = isinstance(value, Real) and not float(value).is_integer()
    text = " ".join((f"{value:.3g}" if fractional else str(value)).split())
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 3] + "..."


def name_ticks(axis: Any, names: Sequence[str]) -> None:
    """Put the names at 0, 1, 2 and so on, skipping some if there are many."""
    places = range(0, len(names), -(-len(names) // MOST_TICKS))
    shown = [names[place] for place in places]
    crowded = axis.axis_name == "x" and len(shown) * max(map(len, shown)) > 45
    style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks(places, shown, parse_math=False, **style)


def legend(ax: Any, handles: Sequence[Any], names: Sequence[str]) -> None:
    """A legend of users' words. Matplotlib would drop "_a", and read "$a$" as a formula."""
    box = ax.legend(handles, ["name"] * len(names), fontsize="small", framealpha=0.9)
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
