"""Every estimator, kernel and theory function at three sizes: `python -m benchmarks.sweep`.

A cell is our seconds for a fit and a prediction and, where a peer is run, its time over ours. The
data are synthetic, and nothing has been tuned to them. "sparse" is 5,000 rows of 2,000 features.
"""

import argparse
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin import kernels, theory

from . import formulas, machine
from .report import markdown

PEERS: list[Any] = [svm]
with suppress(ImportError):
    from sklearnex import svm as intelex

    PEERS.append(intelex)

SHAPES = {"200": 200, "5,000": 5000, "sparse": 5000, "50,000": 50_000}
QUICK = 0.2  # a call that is shorter than this is repeated


def data(shape: str) -> tuple[Any, dict[str, Any]]:
    """Rows, and a target of each kind."""
    rng, n = np.random.default_rng(7), SHAPES[shape]
    X = rng.normal(size=(n, 12))
    if shape == "sparse":
        X = sparse.random(n, 2000, 0.01, "csr", random_state=7)
    along = X @ rng.normal(size=(X.shape[1], 4))
    along = (along - along.mean(axis=0)) / along.std(axis=0) + 0.2 * rng.normal(size=(n, 4))
    smooth = np.sin(along[:, 0]) + along[:, 1] / 2
    return X, {"two": 1 * (smooth > 0), "four": along.argmax(axis=1), "real": smooth}


def same(name: str, target: str, **params: Any) -> tuple[str, Any, str, list[Any]]:
    """A case whose peers have a class of the same name."""
    peers = [getattr(module, name)(**params) for module in PEERS if hasattr(module, name)]
    return f"{getattr(wm, name)(**params)!r}, {target}", getattr(wm, name)(**params), target, peers


def ours(model: Any, target: str, *peers: Any) -> tuple[str, Any, str, list[Any]]:
    """A case with other peers, or none."""
    return f"{' '.join(repr(model).split())}, {target}", model, target, list(peers)


CASES = [
    same("SVC", "two"),
    same("SVC", "four"),
    same("SVC", "two", kernel="poly"),
    same("SVC", "two", kernel="linear"),
    same("SVC", "four", kernel="linear"),
    same("SVC", "two", kernel="sigmoid"),
    same("SVC", "four", probability=True),
    same("NuSVC", "four"),
    same("SVR", "real"),
    same("SVR", "real", kernel="linear"),
    same("NuSVR", "real"),
    same("OneClassSVM", "real", nu=0.1),
    same("LinearSVC", "two"),
    same("LinearSVC", "four", loss="hinge"),
    same("LinearSVC", "two", penalty="l1"),
    same("LinearSVC", "four", multi_class="crammer_singer"),
    same("LinearSVR", "real"),
    ours(wm.SVDD(), "real", svm.OneClassSVM(nu=0.1)),
    ours(wm.LSSVR(), "real", KernelRidge(kernel="rbf")),
    ours(wm.LSSVC(), "four"),
    ours(wm.SVC(loss="squared_hinge"), "two"),
    *(
        ours(wm.SVC(multiclass=name), "four")
        for name in ("ovr", "crammer_singer", "weston_watkins")
    ),
    ours(wm.SVC(kernel=kernels.Laplacian(0.3)), "two", svm.SVC(kernel=formulas.laplacian)),
    ours(wm.SVC(kernel=kernels.KMOD(4, 2)), "two", svm.SVC(kernel=formulas.kmod)),
    ours(
        wm.SVC(n_landmarks=150), "two", make_pipeline(Nystroem(n_components=150), svm.LinearSVC())
    ),
    ours(wm.SVCCV(), "two"),
    ours(theory.RadiusMarginSVC(), "two"),
    ours(theory.StructuralRiskSearch(wm.SVC(), {"C": [0.1, 1]}), "two"),
]
FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "risk_report": lambda X, y: theory.risk_report(wm.SVC().fit(X, y), X, y),
    "enclosing_radius": lambda X, _: theory.enclosing_radius(kernels.Gaussian(0.1), X),
    "check_mercer": lambda X, _: kernels.check_mercer(kernels.Gaussian(0.1), X),
    "regularization_path": lambda X, y: wm.regularization_path(wm.SVC(), X, y, [0.1, 1, 3]),
}


def seconds(call: Callable[[], object], *, compiles: bool = False) -> float:
    """The best of a few calls, if they are quick."""
    times: list[float] = []
    while len(times) < 1 + compiles or (sum(times[1:]) + min(times) < QUICK and len(times) < 20):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep")
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    arguments, table = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for shape in arguments.shapes:
        (X, targets), large = data(shape), SHAPES[shape] > 5000
        for name, model, target, peers in (case for case in CASES if arguments.only in case[0]):

            def use(model: Any, y: Any = targets[target], X: Any = X) -> None:
                model.fit(X, y).predict(X[:1000])

            time = seconds(partial(use, model), compiles=not large)
            # At the largest size only the linear peers end in reasonable time.
            peers = peers if not large or "Linear" in name or "landmarks" in name else []
            ratio = min((seconds(partial(use, peer)) / time for peer in peers), default=None)
            table.setdefault(name, {})[shape] = f"{time:.2g}" + (
                f" ({ratio:.1f}x)" if ratio else ""
            )
        for name, function in FUNCTIONS.items():
            if arguments.only in name:
                time = seconds(partial(function, X, targets["two"]), compiles=not large)
                table.setdefault(name, {})[shape] = f"{time:.2g}"
    print(
        machine.describe(), markdown([{"Case": f"`{k}`"} | v for k, v in table.items()]), sep="\n\n"
    )


if __name__ == "__main__":
    main()
