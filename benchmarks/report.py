"""Markdown tables. A cell is "-" where nothing was measured, or where our time does not count."""

import math
from collections.abc import Sequence
from statistics import geometric_mean

from .comparison import DEFAULT_CACHE_MB, SMALL_CACHE_MB, Comparison, memory_limit
from .libraries import SKLEARN, WIDEMARGIN
from .trial import Trial

Row = dict[str, str]

LEGEND = """\
A speed-up is the fastest peer's time over ours, and counts only if we pass the quality check.
"Share" is our useful work a second (2 x features x rows x support vectors) over that rate;
it can pass 100% where zeros are skipped or kernel values are shared. The gap is (P - D) / P of the
worst machine, recomputed in float64. Scores are accuracy or R², with tied votes settled by
LIBSVM's rule for everyone. Memory is the peak over fit and predict, beyond imports and data."""


def suite_tables(suite: str, comparisons: Sequence[Comparison], rate: float) -> str:
    """Every table for one suite, given the machine's matrix-product rate."""
    tables = {
        "Fit, seconds": _speed(comparisons, "fit", rate),
        "Predict, seconds": _speed(comparisons, "predict", rate),
        "One-row predict, milliseconds": _latency(comparisons),
        "Quality": [_quality(comparison) for comparison in comparisons],
        "Peak memory, MB": [_memory(comparison) for comparison in comparisons],
    }
    parts = (f"### {title}\n\n{markdown(rows)}" for title, rows in tables.items())
    return "\n\n".join([f"## Suite: {suite}", *parts])


def startup_table(costs: dict[str, tuple[float, float]]) -> str:
    """The one-off costs of a new process."""
    rows = [
        {"Step": step, "First ever": f"{cold:.2f}", "Warm disk cache": f"{warm:.2f}"}
        for step, (cold, warm) in costs.items()
    ]
    return f"## Start-up, seconds added\n\n{markdown(rows)}"


def _speed(comparisons: Sequence[Comparison], step: str, rate: float) -> list[Row]:
    timing = f"{step}_seconds"
    rows = []
    for c in comparisons:
        row = {name: _digits(getattr(trial, timing)) for name, trial in _trials(c).items()}
        row["Speed-up"] = _cell(c.speedup(timing), "{:.1f}x")
        if c.ours and not c.quality_faults(c.ours):
            row["Share"] = (
                f"{getattr(c.ours, f'{step}_flops') / getattr(c.ours, timing) / rate:.0%}"
            )
        if c.ours and c.plain:
            row["Over plain"] = f"{getattr(c.ours, timing) / getattr(c.plain, timing):.1f}x"
        rows.append({"Workload": c.name} | row)
    return [*rows, _mean_row("Speed-up", [c.speedup(timing) for c in comparisons])]


def _latency(comparisons: Sequence[Comparison]) -> list[Row]:
    speedups = [c.speedup("one_row_seconds", SKLEARN.name) for c in comparisons]
    rows = [
        {"Workload": c.name}
        | {name: _digits(1000 * trial.one_row_seconds) for name, trial in _trials(c).items()}
        | {"Against sklearn": _cell(speedup, "{:.1f}x")}
        for c, speedup in zip(comparisons, speedups, strict=True)
    ]
    return [*rows, _mean_row("Against sklearn", speedups)]


def _quality(c: Comparison) -> Row:
    row = {"Workload": c.name}
    if c.ours:
        row["Rows x features"] = f"{c.ours.rows:,} x {c.ours.features:,}"
        row["Support vectors"] = f"{c.ours.support_vectors:,}"
    row["Gap limit"] = f"{c.gap_limit:.1e}"
    for name, trial in _trials(c).items():
        verdict = " **fails**" if c.quality_faults(trial) else ""
        row[f"{name} gap, score"] = f"{trial.gap:.1e}, {trial.score:.4f}{verdict}"
        if not math.isnan(trial.objective):
            row[f"{name} objective"] = f"{trial.objective:.9g}"
        if not math.isnan(trial.log_loss):
            row[f"{name} log loss"] = f"{trial.log_loss:.4f}"
    return row


def _memory(c: Comparison) -> Row:
    row = {"Workload": c.name}
    row |= {name: _cell(trial.peak_mb, "{:.0f}") for name, trial in _trials(c).items()}
    if c.ours:
        row["Our limit"] = f"{memory_limit(c.ours, DEFAULT_CACHE_MB):.0f}"
    if c.frugal:
        row[f"With a {SMALL_CACHE_MB} MB cache"] = _cell(c.frugal.peak_mb, "{:.0f}")
        row["Its limit"] = f"{memory_limit(c.frugal, SMALL_CACHE_MB):.0f}"
        row["Its fit, seconds"] = _digits(c.frugal.fit_seconds)
    return row


def _trials(c: Comparison) -> dict[str, Trial]:
    return c.peers | ({WIDEMARGIN.name: c.ours} if c.ours else {})


def _mean_row(column: str, speedups: list[float]) -> Row:
    """One time that does not count voids the mean, so that a failure can never raise it."""
    mean = math.nan if any(map(math.isnan, speedups)) else geometric_mean(speedups)
    return {"Workload": "**Geometric mean**", column: _cell(mean, "**{:.1f}x**")}


def _cell(value: float, template: str) -> str:
    return "-" if math.isnan(value) else template.format(value)


def _digits(value: float) -> str:
    """Three significant digits, never in exponent form."""
    return f"{value:.{max(0, 2 - math.floor(math.log10(value)))}f}"


def markdown(rows: Sequence[Row]) -> str:
    """A table with a column for each key."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] + ["---:"] * (len(columns) - 1)]
    lines += [[row.get(column, "") for column in columns] for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
