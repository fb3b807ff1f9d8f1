"""What is timed: one line a workload. The kernel is Gaussian and tol is 1e-3 unless stated."""

from collections.abc import Callable
from functools import partial
from typing import Any

from .datasets import (
    Split,
    clusters,
    few,
    friedman,
    pixels,
    ranged,
    raw,
    sparse,
    standardised,
    tfidf,
)


class Workload:
    """A data set, and the name and parameters of the estimator that every library fits to it."""

    def __init__(self, name: str, load: Callable[[], Split], estimator: str, **params: Any) -> None:
        self.name = name
        self.load = load
        self.estimator = estimator
        self.params = params


MAIN = (
    Workload("heart_scale", partial(raw, "heart_scale"), "SVC", C=1, gamma=0.08),
    Workload("a9a", partial(raw, "a9a"), "SVC", C=1, gamma=0.05),
    Workload("w8a", partial(raw, "w8a"), "SVC", C=8, gamma=0.05),
    Workload("ijcnn1", partial(raw, "ijcnn1"), "SVC", C=32, gamma=2),
    Workload("usps", partial(raw, "usps"), "SVC", C=10, gamma=0.008),
    Workload("letter", partial(ranged, "letter"), "SVC", C=16, gamma=4),
    Workload("mnist", partial(pixels, "mnist", 20_000), "SVC", C=10, gamma=0.02),
    Workload("cadata", partial(standardised, "cadata"), "SVR", C=10, gamma=0.5, epsilon=0.1),
    Workload("reuters8", partial(tfidf, "reuters8"), "SVC", C=10, gamma=0.5),
    Workload("a9a-sparse", partial(sparse, "a9a"), "SVC", C=1, gamma=0.05),
    Workload("w8a-sparse", partial(sparse, "w8a"), "SVC", C=8, gamma=0.05),
    Workload("usps-cubic", partial(raw, "usps"), "SVC", C=10, gamma=1 / 256, kernel="poly"),
)

# Never tune on these: they show whether the speed carries over to other data.
OTHERS = (
    Workload("satimage", partial(ranged, "satimage"), "SVC", C=16, gamma=1),
    Workload("dna", partial(raw, "dna"), "SVC", C=8, gamma=2**-6),
    Workload("svmguide1", partial(ranged, "svmguide1"), "SVC", C=2, gamma=2),
    Workload("segment", partial(ranged, "segment"), "SVC", C=64, gamma=1),
    Workload("abalone", partial(standardised, "abalone"), "SVR", C=10, gamma=0.125),
    Workload("cpusmall", partial(standardised, "cpusmall"), "SVR", C=10, gamma=0.1),
    Workload("wide", partial(clusters, 10_000, 500), "SVC", C=1, gamma=0.002),
    Workload("noisy", partial(clusters, 20_000, 20, noise=0.2), "SVC", C=1, gamma=0.05),
    Workload("friedman", partial(friedman, 10_000, 10), "SVR", C=1, gamma=0.1),
)

# At 200 rows, checks and conversions cost as much as the solver.
SMALL = (
    Workload("heart_scale-200", partial(few, raw, "heart_scale"), "SVC", C=1, gamma=0.08),
    Workload("usps-200", partial(few, raw, "usps"), "SVC", C=10, gamma=0.008),
    Workload("clusters-200", partial(clusters, 200, 20), "SVC", C=1, gamma=0.05),
    Workload("friedman-200", partial(friedman, 200, 10), "SVR", C=1, gamma=0.1),
)

# These run again with a small cache: one of each shape of problem.
SMALL_CACHE_WORKLOADS = {"a9a", "letter", "mnist", "cadata", "reuters8", "w8a-sparse", "noisy"}

SUITES = {"main": MAIN, "others": OTHERS, "small": SMALL}
WORKLOADS = {workload.name: workload for suite in SUITES.values() for workload in suite}
