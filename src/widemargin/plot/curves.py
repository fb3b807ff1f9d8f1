"""Pictures of the theory."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from widemargin.plot.canvas import BLUE, GREEN, INK, ORANGE, axes, label, name_ticks


def structural_risk(search: Any, *, ax: Any = None) -> Any:
    """Empirical risk, confidence term and their sum over a fitted `StructuralRiskSearch`.

    The classes stand in order of capacity, and the chosen one is marked.
    """
    check_is_fitted(search)
    table, ax = search.results_, axes(ax)
    order = np.argsort(table["vc_dimension"], kind="stable")
    total = "their sum, " + ("a guarantee" if search.guaranteed_ else "a heuristic")
    for key, name, colour in (
        ("empirical_risk", "empirical risk", BLUE),
        ("confidence", "confidence term", GREEN),
        ("bound", total, ORANGE),
    ):
        ax.plot(table[key][order], "o-", color=colour, markersize=4, label=name)
    chosen = int(np.argmax(order == search.best_index_))
    ax.axvline(chosen, color=INK, linestyle=":", linewidth=1, label="chosen class")
    params = [table["params"][k] for k in order]
    settings = [", ".join(map(label, each.values())) for each in params]
    sizes = table["vc_dimension"][order]
    name_ticks(ax.xaxis, [f"{name} (h={h:.4g})" for name, h in zip(settings, sizes, strict=True)])
    ax.set_xlabel(", ".join(params[0]), parse_math=False)
    ax.set(ylabel="error rate", ylim=(0, None))
    ax.legend(fontsize="small")
    return ax


def consistency(curve: Any, *, ax: Any = None) -> Any:
    """The risks of a `consistency_curve` against the sample's size, and its bound where it has one.

    A bound of 1 or more is vacuous, and is left out.
    """
    ax, sizes = axes(ax), curve.sizes
    if (useful := curve.bound < 1).any():
        bound = np.where(useful, curve.bound, np.nan)
        ax.plot(sizes, bound, "o--", color=GREEN, markersize=4, label="bound")
    ax.plot(sizes, curve.risk, "o-", color=ORANGE, markersize=4, label="true or held-out risk")
    ax.plot(sizes, curve.empirical_risk, "o-", color=BLUE, markersize=4, label="empirical risk")
    ax.set(xscale="log", xlabel="training rows", ylabel="mean loss", ylim=(0, None))
    ticks = np.unique(np.geomspace(sizes.min(), sizes.max(), 5).round().astype(int))
    ax.set_xticks(ticks, [f"{size:,}" for size in ticks])
    ax.set_xticks([], minor=True)
    ax.legend(fontsize="small")
    return ax
