"""The score of one setting, and the table of them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.stats import rankdata

from widemargin.runtime.arrays import Vector

Params = dict[str, Any]


@dataclass(frozen=True)
class Result:
    """One setting's score on each fold."""

    params: Params
    scores: Vector
    seconds: float
    """For each fit. A ladder's time is shared evenly among its fits."""

    @property
    def mean(self) -> float:
        """The mean score, or -∞ if there is none."""
        mean = float(self.scores.sum()) / len(self.scores)
        return mean if mean == mean else -np.inf

    @property
    def error(self) -> float:
        """The standard error of the mean."""
        return float(self.scores.std() / np.sqrt(max(len(self.scores) - 1, 1)))

    @property
    def merit(self) -> tuple[float, ...]:
        """Greater is better. Ties go to the smaller C, the smaller gamma and the wider tube."""
        gamma = self.params.get("gamma", self.params.get("kernel__gamma"))
        gamma = float(gamma) if isinstance(gamma, Real) else 0.0
        return (
            float(f"{self.mean:.12g}"),
            -self.params["C"],
            -gamma,
            self.params.get("epsilon", 0.0),
        )

    def has(self, params: Params) -> bool:
        """Whether it has these values of the parameters other than C."""
        pairs = ((value, params[key]) for key, value in self.params.items() if key != "C")
        return all(a == b if isinstance(a, float) else a is b for a, b in pairs)


def best_of(results: Sequence[Result]) -> Result:
    """The result of greatest merit."""
    return max(results, key=lambda result: result.merit)


def as_table(results: Sequence[Result]) -> dict[str, Any]:
    """The results in the layout of GridSearchCV's `cv_results_`. Scoring counts as fit time."""
    table: dict[str, Any] = {"mean_fit_time": np.array([result.seconds for result in results])}
    for name in "std_fit_time", "mean_score_time", "std_score_time":
        table[name] = np.zeros(len(results))
    for name in results[0].params:
        values = [result.params[name] for result in results]
        kind = float if all(isinstance(value, float) for value in values) else object
        table[f"param_{name}"] = np.ma.MaskedArray(np.fromiter(values, kind), mask=False)
    table["params"] = [result.params for result in results]
    scores = np.array([result.scores for result in results])
    table |= {f"split{fold}_test_score": column for fold, column in enumerate(scores.T)}
    table["mean_test_score"], table["std_test_score"] = scores.mean(axis=1), scores.std(axis=1)
    ranks = rankdata([-result.merit[0] for result in results], method="min")
    return table | {"rank_test_score": ranks.astype(np.int32)}
