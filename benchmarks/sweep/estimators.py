"""A fit and a prediction of 1,000 rows, by each estimator and with each kernel."""

from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline

import widemargin as wm
from widemargin import kernels, theory

from .. import formulas
from .case import LARGE, MEDIUM, SMALL, Case, Job, Peer, Sample

intelex: Any = None
with suppress(ImportError):
    from sklearnex import svm as intelex

ALWAYS, DENSE, MODEST = (LARGE, LARGE), (LARGE, 0), (LARGE, MEDIUM)
COSTS, WIDTHS = [0.3, 3, 30], [0.02, 0.1]


def used(model: Any, target: str, form: Any = lambda X: X) -> Job:
    """`form` gives the rows as the model wants them."""

    def job(data: Sample) -> Any:
        X = form(data.X)
        return lambda: model.fit(X, getattr(data, target)).predict(X[:1000])

    return job


def case(model: Any, target: str, *peers: Peer, rows: Any = ALWAYS, **form: Any) -> Case:
    name = f"{' '.join(repr(model).split())}, {target}"
    return Case(name, used(model, target, **form), peers, rows)


def same(name: str, target: str, **params: Any) -> Case:
    """A case whose peers have a class of the same name."""
    theirs = used(getattr(svm, name)(**params), target)
    peers = [Peer(theirs, ALWAYS) if name.startswith("Linear") else Peer(theirs)]
    if hasattr(intelex, name) and params.get("kernel") != "sigmoid":  # there it is scikit-learn
        single = used(getattr(intelex, name)(**params), target, lambda X: X.astype(np.float32))
        peers.append(Peer(single) if params else Peer(single, MODEST))
    return case(getattr(wm, name)(**params), target, *peers)


def against(model: Any, peer: Any, target: str, rows: Any = ALWAYS, **limit: Any) -> Case:
    return case(model, target, Peer(used(peer, target), **limit), rows=rows)


def with_kernel(kernel: Any, formula: Any, rows: Any = MODEST) -> Case:
    """Against scikit-learn with the kernel in NumPy."""
    peer = Peer(used(svm.SVC(kernel=formula), "two"))
    return case(wm.SVC(kernel=kernel), "two", peer, rows=rows)


def letters(X: Any) -> Any:
    """A string for each row."""
    table = np.array(list("acgt"))[np.digitize(X, [-0.7, 0, 0.7])]
    return np.array(["".join(row) for row in table], object)


def searched(estimator: Any, **more: Any) -> Any:
    return GridSearchCV(estimator, {"C": COSTS, "gamma": WIDTHS, **more}, n_jobs=2)


_grid = {"Cs": COSTS, "gammas": WIDTHS, "cv": 5}
_narrow = partial(with_kernel, rows=(MEDIUM, 0))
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
    against(wm.SVDD(), svm.OneClassSVM(nu=0.1), "real"),
    against(wm.LSSVR(), KernelRidge(kernel="rbf"), "real", MODEST),
    case(wm.LSSVC(), "four", rows=MODEST),
    case(wm.SVC(loss="squared_hinge"), "two"),
    against(wm.SVC(multiclass="ovr"), OneVsRestClassifier(svm.SVC(), n_jobs=2), "four", MODEST),
    *(
        case(wm.SVC(multiclass=name), "four", rows=MODEST)
        for name in ("dag", "crammer_singer", "weston_watkins")
    ),
    with_kernel(kernels.Laplacian(0.3), formulas.laplacian),
    with_kernel(kernels.KMOD(4, 2), formulas.kmod),
    with_kernel(kernels.Gaussian(1) + 0.1 * kernels.Linear(), formulas.gaussian_plus_linear),
    _narrow(kernels.Fourier(1), formulas.fourier),
    _narrow(kernels.BSpline(), formulas.spline),
    case(
        wm.SVC(kernel=kernels.Spectrum(5)),
        "two",
        Peer(used(svm.SVC(kernel=formulas.spectrum), "two", letters)),
        rows=(MEDIUM, 0),
        form=letters,
    ),
    Case(
        "VirtualSVC(SVC(), image_shifts((3, 4))), two",
        used(wm.VirtualSVC(wm.SVC(), wm.image_shifts((3, 4))), "two"),
        rows=DENSE,
    ),
    case(
        wm.SVC(n_landmarks=150),
        "two",
        Peer(used(make_pipeline(Nystroem(n_components=150), svm.LinearSVC()), "two"), ALWAYS),
    ),
    against(wm.SVCCV(**_grid), searched(svm.SVC()), "two", (MEDIUM, MEDIUM)),
    against(wm.SVRCV(**_grid, epsilons=[0.1]), searched(svm.SVR()), "real", (MEDIUM, SMALL)),
    case(wm.SVCCV(), "two", rows=MODEST),
    case(wm.SVRCV(), "real", rows=(MEDIUM, MEDIUM)),
    case(theory.RadiusMarginSVC(), "two", rows=(MEDIUM, MEDIUM)),
    case(theory.StructuralRiskSearch(wm.SVC(), {"C": [0.1, 1]}), "two", rows=MODEST),
]
