"""The parameters by which a user steers any fit, and what a fit says back."""

import math
import sys
import time
import warnings
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import ClassVar

from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from widemargin.runtime.parameters import FLAG, NONE, POSITIVE, WHOLE, Rule, number
from widemargin.runtime.progress import Progress
from widemargin.solvers import Settings, Status

POLISHED_ROWS, POLISH = 100, 1e-11
"""On so few rows exactness costs nothing, so only this share of the first violation is left."""

JOBS = number("a whole number other than 0", bool, Integral) | NONE
SECONDS = number("a number of seconds above 0", lambda value: value > 0) | NONE


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the user's own line, however deep in this package the call is."""
    level, frame, package = 1, sys._getframe(), str(Path(__file__).parents[1])
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


@dataclass(kw_only=True, eq=False, repr=False)
class Controlled(BaseEstimator):  # type: ignore[misc]
    """An estimator with limits on its fit. `SVC` explains the parameters."""

    tol: float = 1e-3
    max_iter: int = -1
    max_time: float | None = None
    warm_start: bool = False
    verbose: bool | int = False
    n_jobs: int | None = None

    _rules: ClassVar[dict[str, Rule]] = {
        "tol": POSITIVE,
        "max_iter": number("-1 or a count", lambda value: value >= -1, Integral),
        "max_time": SECONDS,
        "warm_start": FLAG,
        "verbose": FLAG | WHOLE,
        "n_jobs": JOBS,
    }

    def _settings(self, rows: int) -> Settings:
        """The clock starts here."""
        return Settings(
            tol=float(self.tol),
            max_steps=Settings.max_steps if self.max_iter == -1 else int(self.max_iter),
            polish=POLISH if rows <= POLISHED_ROWS else 1.0,
            deadline=time.monotonic() + (self.max_time or math.inf),
        )

    def _progress(self, machines: int) -> Progress:
        return Progress(type(self).__name__, machines, shown=bool(self.verbose))

    def _report(self, status: Status, gap: float, summary: str) -> None:
        name = type(self).__name__
        if self.verbose:
            print(f"{name}: {summary}, relative duality gap {gap:.2g}")
        if status is not Status.OPTIMAL:
            message = (
                f"{name} stopped at a relative duality gap of {gap:.2g}, because {status.value}."
            )
            warn(message, ConvergenceWarning)
