"""The data of the sweep, and what one of its lines is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

SMALL, MEDIUM, LARGE = 200, 5000, 50_000
SHAPES = {
    f"{rows:,}{' sparse' * thin}": (rows, thin)
    for thin in (False, True)
    for rows in (SMALL, MEDIUM, LARGE)
}


class Sample(NamedTuple):
    """Rows, and a target of each kind."""

    X: Any
    two: Any
    four: Any
    real: Any


def sample(rows: int, thin: bool) -> Sample:
    """12 dense features, or 2,000 of which one in a hundred is filled."""
    rng = np.random.default_rng(7)
    X = rng.normal(size=(rows, 12))
    if thin:
        X = sparse.random(rows, 2000, 0.01, "csr", random_state=rng)
    along = X @ rng.normal(size=(X.shape[1], 4))
    along = (along - along.mean(axis=0)) / along.std(axis=0) + 0.2 * rng.normal(size=(rows, 4))
    smooth = np.sin(along[:, 0]) + along[:, 1] / 2
    return Sample(X, 1 * (smooth > 0), along.argmax(axis=1), smooth)


Job = Callable[[Sample], Callable[[], object]]
"""Does any set-up, and returns the call to time."""


class Peer(NamedTuple):
    """Another way to do a job, and the most dense and sparse rows on which it ends in good time."""

    job: Job
    rows: tuple[int, int] = (MEDIUM, MEDIUM)


@dataclass(frozen=True)
class Case:
    name: str
    job: Job
    peers: Sequence[Peer] = field(default_factory=list)
    rows: tuple[int, int] = (LARGE, LARGE)
    """The most dense and sparse rows on which the job makes sense."""
