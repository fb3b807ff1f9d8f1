"""The functions of `theory` and `kernels` whose work grows with the rows, and model files."""

from functools import partial
from typing import Any

import joblib
import numpy as np
from sklearn import svm
from sklearn.metrics import hinge_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_score, learning_curve

import widemargin as wm
from widemargin import kernels, theory

from .case import LARGE, MEDIUM, SMALL, Case, Peer, Sample

GAUSSIAN, COSTS = kernels.Gaussian(0.1), [0.1, 1, 3]
MODEST = LARGE, MEDIUM


def fitted(data: Sample) -> Any:
    return wm.SVC().fit(data.X, data.two)


def stored(save: Any, load: Any, model: Any) -> Any:
    def there_and_back() -> None:
        save(model, "model")
        load("model")

    return there_and_back


def their_curve(data: Sample) -> Any:
    sizes = np.geomspace(0.1, 1, 4)
    return partial(learning_curve, svm.SVC(), data.X, data.two, train_sizes=sizes, n_jobs=2)


def our_curve(data: Sample) -> Any:
    sizes = (np.geomspace(0.1, 1, 4) * 0.8 * len(data.two)).astype(int)
    test = {"X_test": data.X[sizes[-1] :], "y_test": data.two[sizes[-1] :]}
    X, y = data.X[: sizes[-1]], data.two[: sizes[-1]]
    return partial(theory.consistency_curve, wm.SVC(), X, y, sizes=sizes, **test)


CASES = [
    Case(
        "Gaussian(0.1)(X, X[:1000])",
        lambda d: partial(GAUSSIAN, d.X, d.X[:1000]),
        [Peer(lambda d: partial(rbf_kernel, d.X, d.X[:1000], 0.1), (LARGE, LARGE))],
    ),
    Case(
        "check_mercer",
        lambda d: partial(kernels.check_mercer, GAUSSIAN, d.X),
        [Peer(lambda d: lambda: np.linalg.eigh(rbf_kernel(d.X, gamma=0.1)), (SMALL, SMALL))],
    ),
    Case(
        "regularization_path",
        lambda d: partial(wm.regularization_path, wm.SVC(), d.X, d.two, COSTS),
        [Peer(lambda d: lambda: [svm.SVC(C=C).fit(d.X, d.two) for C in COSTS])],
        MODEST,
    ),
    Case("risk_report", lambda d: partial(theory.risk_report, fitted(d), d.X, d.two), rows=MODEST),
    Case(
        "enclosing_radius",
        lambda d: partial(theory.enclosing_radius, GAUSSIAN, d.X),
        [Peer(lambda d: partial(svm.OneClassSVM(gamma=0.1, nu=1 / len(d.two)).fit, d.X))],
    ),
    Case(
        "leave_one_out_error",
        lambda d: partial(theory.leave_one_out_error, wm.SVC(), d.X, d.two),
        [
            Peer(
                lambda d: partial(cross_val_score, svm.SVC(), d.X, d.two, cv=LeaveOneOut()),
                (SMALL, SMALL),
            )
        ],
        (MEDIUM, MEDIUM),
    ),
    Case("consistency_curve", our_curve, [Peer(their_curve)], (MEDIUM, MEDIUM)),
    Case(
        "count_labellings, 12 points",
        lambda d: partial(theory.count_labellings, kernels.Linear(), d.X[:12, :5]),
        rows=(SMALL, 0),
    ),
    Case(
        "empirical_risk",
        lambda d: partial(theory.empirical_risk, 2 * d.two - 1, d.real, "hinge"),
        [Peer(lambda d: partial(hinge_loss, 2 * d.two - 1, d.real), (LARGE, 0))],
        (LARGE, 0),
    ),
    Case("pac_bayes_bound", lambda d: partial(theory.pac_bayes_bound, d.real / 9), rows=(LARGE, 0)),
    Case(
        "save and load",
        lambda d: stored(wm.save, wm.load, fitted(d)),
        [Peer(lambda d: stored(joblib.dump, joblib.load, svm.SVC().fit(d.X, d.two)))],
        MODEST,
    ),
    Case(
        "save_libsvm and load_libsvm",
        lambda d: stored(wm.save_libsvm, wm.load_libsvm, fitted(d)),
        rows=MODEST,
    ),
    Case("to_onnx", lambda d: partial(wm.to_onnx, fitted(d)), rows=MODEST),
]
