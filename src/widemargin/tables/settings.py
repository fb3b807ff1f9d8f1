"""What a user can choose about training. Each field is a command-line option."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["classification", "regression", "novelty"]
Machine = Literal["svm", "nu", "least-squares", "linear", "one-class", "svdd"]
Selection = Literal["cross-validation", "structural-risk"]

CONFIDENCE = 0.95
"""That of every bound that the commands show."""


@dataclass(frozen=True)
class Settings:
    """Whatever is None is chosen from the data."""

    target: str | None = None
    task: Task | None = None
    ignore: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    scale: bool = True
    machine: Machine | None = None
    kernel: str | None = None
    C: float | None = None
    gamma: float | None = None
    nu: float | None = None
    epsilon: float | None = None
    degree: int | None = None
    coef0: float | None = None
    param: tuple[str, ...] = ()
    class_weight: tuple[str, ...] = ()
    probability: bool = False
    image_shape: str | None = None
    n_landmarks: int | None = None
    device: str | None = None
    jobs: int | None = None
    select: Selection = "cross-validation"
    metric: str | None = None
    folds: int = 5
    max_time: float | None = None
    holdout: float = 0.2
    group: str | None = None
    time: str | None = None
    seed: int = 0
