"""What is timed: one line a workload. The kernel is Gaussian and tol is 1e-3 unless stated."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

from . import formulas
from .datasets import (
    Split,
    clusters,
    few,
    first,
    friedman,
    pixels,
    ranged,
    raw,
    sequences,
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
        self.kernel: str | None = None
        self.plain: dict[str, Any] | None = None
        self.peers: tuple[str, ...] | None = None

    def with_kernel(self, expression: str) -> Self:
        """Give widemargin this kernel object, where peers get the callable among the parameters."""
        self.kernel = expression
        return self

    def beside(self, *peers: str) -> Self:
        """Run only these peers, since the others lack the feature or would take hours."""
        self.peers = peers
        return self

    def against(self, **plain: Any) -> Self:
        """Also time widemargin with these parameters changed, to show what the feature costs."""
        self.plain = plain
        return self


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
    Workload("heart_scale-200", partial(first, raw, "heart_scale", 200), "SVC", C=1, gamma=0.08),
    Workload("usps-200", partial(few, raw, "usps"), "SVC", C=10, gamma=0.008),
    Workload("clusters-200", partial(clusters, 200, 20), "SVC", C=1, gamma=0.05),
    Workload("friedman-200", partial(friedman, 200, 10), "SVR", C=1, gamma=0.1),
)

_IJCNN, _A9A = partial(first, raw, "ijcnn1", 20_000), partial(first, raw, "a9a", 12_000)
_USPS, _DNA = partial(raw, "usps"), partial(raw, "dna")
_SATIMAGE, _LETTER = partial(ranged, "satimage"), partial(ranged, "letter")
_CPU, _ABALONE = partial(standardised, "cpusmall"), partial(standardised, "abalone")

FORMULATIONS = (
    Workload("ijcnn1-nu", _IJCNN, "NuSVC", nu=0.05, gamma=2),
    Workload("a9a-nu", _A9A, "NuSVC", nu=0.35, gamma=0.05),
    Workload("usps-nu", _USPS, "NuSVC", nu=0.05, gamma=0.008),
    Workload("cpusmall-nu", _CPU, "NuSVR", nu=0.5, C=10, gamma=0.1),
    Workload("ijcnn1-one", _IJCNN, "OneClassSVM", nu=0.1, gamma=1),
    Workload("usps-one", _USPS, "OneClassSVM", nu=0.2, gamma=0.008),
)

PROBABILITIES = tuple(
    Workload(f"{name}-proba", load, "SVC", C=C, gamma=gamma, probability=True).against(
        probability=False
    )
    for name, load, C, gamma in (
        ("a9a", _A9A, 1, 0.05),
        ("ijcnn1", _IJCNN, 32, 2),
        ("usps", _USPS, 10, 0.008),
        ("satimage", _SATIMAGE, 16, 1),
        ("letter", _LETTER, 16, 4),
    )
)

KERNELS = tuple(
    Workload(name, load, estimator, C=C, kernel=formula).with_kernel(expression)
    for name, load, estimator, C, formula, expression in (
        ("fourier", partial(ranged, "svmguide1"), "SVC", 1, formulas.fourier, "Fourier(1)"),
        ("spline", _ABALONE, "SVR", 30, formulas.spline, "BSpline(3)"),
        ("laplacian", _SATIMAGE, "SVC", 10, formulas.laplacian, "Laplacian(0.3)"),
        ("kmod", _CPU, "SVR", 10, formulas.kmod, "KMOD(4, 2)"),
        (
            "sum",
            _SATIMAGE,
            "SVC",
            10,
            formulas.gaussian_plus_linear,
            "Gaussian(1) + 0.1 * Linear()",
        ),
        ("spectrum", partial(sequences, "splice"), "SVC", 0.01, formulas.spectrum, "Spectrum(5)"),
    )
)

JOINT = tuple(
    Workload(f"{name}-{method}", load, "SVC", C=C, gamma=gamma, multiclass=method)
    .against(multiclass="ovr")
    .beside()
    for name, load, C, gamma in (
        ("dna", _DNA, 4, 2**-6),
        ("satimage", _SATIMAGE, 4, 2),
        ("usps", _USPS, 10, 0.008),
        ("letter", _LETTER, 4, 4),
    )
    for method in ("crammer_singer", "weston_watkins")
)

LINEAR = (
    *(
        Workload(f"{name}-{label}", partial(raw, name), "LinearSVC", **params)
        for name in ("a9a", "ijcnn1")
        for label, params in (
            ("squared", {}),
            ("hinge", {"loss": "hinge"}),
            ("hinge-100", {"loss": "hinge", "C": 100}),
        )
    ),
    Workload("reuters8-squared", partial(tfidf, "reuters8"), "LinearSVC"),
)

# Ten times the rows should take ten times as long.
GROWTH = tuple(
    Workload(f"linear-{rows}", partial(clusters, rows, 20, noise=0.1), "LinearSVC", loss="hinge")
    for rows in (100_000, 1_000_000)
)

LARGE = (
    *(
        Workload(
            f"clusters-{rows}", partial(clusters, rows, 20, noise=0.05), "SVC", gamma=0.05
        ).beside(*peers)
        for rows, peers in ((20_000, ["intelex32"]), (200_000, ["intelex32"]), (500_000, []))
    ),
    Workload("mnist-all", partial(pixels, "mnist", 60_000), "SVC", C=10, gamma=0.02).beside(),
)

# These run again with a small cache: one of each shape of problem.
SMALL_CACHE_WORKLOADS = {
    "a9a",
    "letter",
    "mnist",
    "cadata",
    "reuters8",
    "w8a-sparse",
    "noisy",
    "spline",
}

SUITES = {
    "main": MAIN,
    "others": OTHERS,
    "small": SMALL,
    "formulations": FORMULATIONS,
    "probabilities": PROBABILITIES,
    "kernels": KERNELS,
    "joint": JOINT,
    "linear": LINEAR,
    "growth": GROWTH,
    "large": LARGE,
}
WORKLOADS = {workload.name: workload for suite in SUITES.values() for workload in suite}
