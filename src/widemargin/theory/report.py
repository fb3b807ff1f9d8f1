"""What a risk report holds, and how it reads as text, as HTML and as JSON."""

import dataclasses
import json
import math
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from html import escape
from typing import Any

from widemargin.theory.display import html_table, rounded_up, tagged

SMALL_SAMPLE = 20
"""Rows for each unit of capacity, below which Vapnik calls a sample small."""

MOST_SHOWN = 50
"""Machines in a report that is meant for reading. JSON has them all."""


class Grade(StrEnum):
    """How far a figure can be trusted."""

    GUARANTEE = "guarantee"
    """The risk is at most the value, with probability 1 - delta."""
    LEAVE_ONE_OUT = "leave-one-out"
    """The leave-one-out error, whose mean is the risk with one row fewer, is at most the value."""
    HEURISTIC = "heuristic"
    """It may help to compare models, and promises nothing."""


@dataclass(frozen=True)
class Bound:
    """One bound on the risk, or one estimate of it."""

    name: str
    value: float
    grade: Grade
    note: str = ""
    """Why the grade is no higher."""

    @property
    def vacuous(self) -> bool:
        """Whether it says no more than that a rate is at most 1."""
        return not self.value < 1

    @property
    def shown(self) -> str:
        """The value, for reading. It is rounded up."""
        return "vacuous" if self.vacuous else f"{rounded_up(self.value):.4f}"


TRIVIAL = Bound("trivial", 1.0, Grade.GUARANTEE, "no other guarantee applies, or none is below 1")


@dataclass(frozen=True)
class RiskReport:
    """How well a model, or one of its machines, can be expected to generalise.

    `report["compression"]` is the bound of that name.
    """

    subject: str
    risk: str
    """What the bounds are bounds on."""
    delta: float
    n_samples: int
    n_support: int
    training_error: float
    margin: float | None = None
    radius: float | None = None
    capacity: int | None = None
    """h = min(⌈R²|w|²⌉, N) + 1. With several machines, these three are the worst machine's."""
    statistics: dict[str, float] = field(default_factory=dict)
    bounds: dict[str, Bound] = field(default_factory=dict)
    best_guarantee: Bound = TRIVIAL
    """The tightest guarantee, with delta split among all that were compared."""
    n_candidates: int = 1
    assumptions: list[str] = field(default_factory=list)
    advice: list[str] = field(default_factory=list)
    """How to obtain a guarantee."""
    machines: list["RiskReport"] = field(default_factory=list)

    def __getitem__(self, name: str) -> Bound:
        return self.bounds[name]

    @property
    def sample_ratio(self) -> float | None:
        """n / h, for the machine where it is least."""
        ratios = [
            part.n_samples / part.capacity for part in self.machines or [self] if part.capacity
        ]
        return min(ratios, default=None)

    @property
    def small_sample(self) -> bool:
        """Whether n / h is below 20."""
        return (self.sample_ratio or math.inf) < SMALL_SAMPLE

    def to_dict(self) -> dict[str, Any]:
        """The report in JSON's types. A number that is not finite becomes None."""

        def plain(value: Any) -> Any:
            if isinstance(value, Bound):
                value = dataclasses.asdict(value) | {
                    "grade": str(value.grade),
                    "vacuous": value.vacuous,
                }
            if isinstance(value, dict):
                return {key: plain(item) for key, item in value.items()}
            return None if isinstance(value, float) and not math.isfinite(value) else value

        more = {"sample_ratio": self.sample_ratio, "small_sample": self.small_sample}
        return dict(plain(vars(self) | more), machines=[part.to_dict() for part in self.machines])

    def to_json(self, indent: int | None = 2) -> str:
        """The report as JSON text."""
        return json.dumps(self.to_dict(), indent=indent, allow_nan=False)

    @property
    def verdict(self) -> str:
        """The best guarantee, in a sentence."""
        best = self.best_guarantee
        if best.vacuous:
            return f"There is no guarantee on {self.risk}: every one is vacuous, or does not apply."
        sure = 1 - Decimal(str(self.delta))  # a float would round a small delta away
        return (
            f"With probability at least {sure}, {self.risk} is at most {best.shown} "
            f"(by the {best.name} bound)."
        )

    def _tables(self) -> list[list[list[str]]]:
        ratio = (
            self.sample_ratio
            and f"{self.sample_ratio:.3g}" + " (a small sample)" * self.small_sample
        )
        facts = {
            "rows": self.n_samples,
            "support vectors": self.n_support,
            "training error": self.training_error,
            "margin 2/|w|": self.margin,
            "radius R": self.radius,
            "capacity estimate h": self.capacity,
            "n/h": ratio,
            "candidates paid for": self.n_candidates if self.n_candidates > 1 else None,
        } | {name.replace("_", " "): value for name, value in self.statistics.items()}
        tables = [
            [
                ["fact", "value"],
                *([name, _text(value)] for name, value in facts.items() if value is not None),
            ],
            [
                ["bound", "value", "grade", "note"],
                *([b.name, b.shown, b.grade, b.note] for b in self.bounds.values()),
            ],
            [
                ["machine", "rows", "vectors", "error", "h", "its best guarantee"],
                *(
                    [
                        *map(
                            _text,
                            (m.subject, m.n_samples, m.n_support, m.training_error, m.capacity),
                        ),
                        "none" if m.best_guarantee.vacuous else m.best_guarantee.shown,
                    ]
                    for m in self.machines[:MOST_SHOWN]
                ),
                *([["..."] + [""] * 5] * (len(self.machines) > MOST_SHOWN)),
            ],
        ]
        return [table for table in tables if len(table) > 1]

    def _lists(self) -> dict[str, list[str]]:
        lists = {"This assumes that": self.assumptions, "To obtain a better guarantee": self.advice}
        return {title: items for title, items in lists.items() if items}

    def __str__(self) -> str:
        parts = [f"Risk report: {self.subject}", self.verdict]
        for table in self._tables():
            widths = [max(map(len, column)) for column in zip(*table, strict=True)]
            parts.append(
                "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in table)
            )
        parts += ["\n- ".join([f"{title}:", *items]) for title, items in self._lists().items()]
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        parts = [f"<p>Risk report: {escape(self.subject)}</p><p><b>{escape(self.verdict)}</b></p>"]
        # A notebook aligns cells to the right.
        parts += [html_table(table, ' style="text-align:left"') for table in self._tables()]
        parts += [
            f"<p>{title}:</p><ul>{tagged('li', items)}</ul>"
            for title, items in self._lists().items()
        ]
        return "\n".join(parts)


def _text(value: object) -> str:
    return "-" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
