"""Estimators as LIBSVM's model files, and back."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from widemargin.estimators import SVC, SVDD, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.estimators.base import KernelEstimator
from widemargin.estimators.classifier import KernelClassifier
from widemargin.formats.atomic import PathLike
from widemargin.formats.libsvm_file import read_model, write_model
from widemargin.formats.libsvm_model import (
    CLASSIFIERS,
    KERNEL_TYPES,
    LibsvmModel,
    kernel_type,
    whole_labels,
)
from widemargin.kernels import Gaussian
from widemargin.kernels.external import Precomputed
from widemargin.machines.expansion import Expansion
from widemargin.machines.fit import Fit
from widemargin.machines.multiclass import Binary, OneVsOne, Ranked
from widemargin.machines.training import Entries
from widemargin.runtime.parameters import COUNT, FLAG, NONE, check_values
from widemargin.solvers import Status
from widemargin.storage.inner import predictor

MOST_FEATURES = 2**27
"""An estimator's columns are dense in places, unlike svm-predict's."""

_ESTIMATORS: dict[str, Any] = {
    "c_svc": SVC,
    "nu_svc": NuSVC,
    "one_class": OneClassSVM,
    "epsilon_svr": SVR,
    "nu_svr": NuSVR,
}
_WAY_OUT = "Use widemargin.save."


def save_libsvm(model: Any, path: PathLike, *, zero_based: bool = False) -> None:
    """Write a fitted model for LIBSVM's svm-predict. Column 0 has index 1, unless `zero_based`.

    It needs one of LIBSVM's five kernels, and for a classifier integer labels and one-against-one
    voting. LIBSVM breaks tied votes as `break_ties=False` does.
    """
    model = predictor(model)
    if not isinstance(model, KernelEstimator) or isinstance(model, SVDD):
        raise ValueError(f"LIBSVM has nothing like {type(model).__name__}. {_WAY_OUT}")
    expansion, kernel = model._fit.expansion, model.kernel_
    if isinstance(kernel, Gaussian) and not np.ndim(kernel.scale):
        kernel = Gaussian(float(kernel.scale) ** 2) if kernel.gamma is None else kernel
    elif isinstance(kernel, Gaussian) or type(kernel) not in dict(KERNEL_TYPES.values()):
        raise ValueError(f"LIBSVM has no kernel like {kernel!r}. {_WAY_OUT}")
    classifies = isinstance(model, KernelClassifier)
    svm_type = next(
        (name for name, kind in _ESTIMATORS.items() if isinstance(model, kind)),
        "c_svc" if classifies else "epsilon_svr",
    )
    features = np.arange(model.n_features_in_) + (isinstance(kernel, Precomputed) or not zero_based)
    stored = LibsvmModel(svm_type, replace(expansion, kernel=kernel), features)
    write_model(_with_classes(stored, model) if classifies else stored, path)


def _with_classes(stored: LibsvmModel, model: Any) -> LibsvmModel:
    scheme = model._scheme
    stored = replace(
        stored,
        labels=whole_labels(model.classes_, "Number the classes, or use widemargin.save."),
        owners=model._support_labels,
        calibration=model._calibration if getattr(model, "probability", False) else None,
    )
    if isinstance(scheme, Binary):  # the second class comes first, as +1 does in LIBSVM
        return replace(stored, expansion=_negated(stored.expansion)).reordered(np.array([1, 0]))
    if type(scheme) not in (OneVsOne, Ranked) or model._fit.approximate:
        raise ValueError(
            "LIBSVM decides among many classes only by votes of pairs, with true support vectors. "
            "Fit SVC or NuSVC with multiclass='ovo' and no n_landmarks, or use widemargin.save."
        )
    return stored.reordered(
        scheme.order if isinstance(scheme, Ranked) else scheme.present.nonzero()[0]
    )


def _negated(expansion: Expansion) -> Expansion:
    return replace(
        expansion,
        coefficients=-expansion.coefficients,
        intercepts=-expansion.intercepts,
        weights=None if expansion.weights is None else -expansion.weights,
    )


def load_libsvm(path: PathLike, n_features: int | None = None, *, zero_based: bool = False) -> Any:
    """A LIBSVM model file as an estimator that predicts as svm-predict does.

    Index 1 is column 0, unless `zero_based`. The file does not say how wide the data were, so
    `n_features` defaults to the last column that a support vector uses. Nor does it hold C, nu,
    epsilon or the training rows: those parameters keep their defaults, and `margin_` is NaN.
    """
    check_values(
        "load_libsvm", n_features=(n_features, COUNT | NONE), zero_based=(zero_based, FLAG)
    )
    stored = read_model(path)
    kernel = stored.expansion.kernel
    precomputed = isinstance(kernel, Precomputed)
    columns = stored.features - (precomputed or not zero_based)
    needed = int(columns.max(initial=0)) + 1
    if columns.min(initial=0) < 0:
        raise ValueError(f"{path} uses index 0. Pass zero_based=True.")
    if (width := n_features or needed) < needed:
        raise ValueError(f"{path} needs {needed} features, but n_features is {n_features}.")
    if width > MOST_FEATURES:
        raise ValueError(
            f"{path} would have {width:,} columns, and the limit is {MOST_FEATURES:,}. "
            "Use `widemargin svm-predict`, which has none."
        )
    if len(stored.labels) == 1:
        raise ValueError(f"{path} knows only the class {stored.labels[0]}, and a model needs two.")
    name, params = kernel_type(kernel)
    model = _ESTIMATORS[stored.svm_type](kernel=name.removesuffix("nomial"), **params)
    expansion = _set_classes(model, stored) if stored.svm_type in CLASSIFIERS else stored.expansion

    def spread(table: Any) -> Any:
        if table is None:
            return None
        return csr_array(
            (table.data, columns[table.indices], table.indptr), (table.shape[0], width)
        )

    if precomputed:
        expansion = replace(expansion, support=columns[expansion.support].astype(np.intp))
    else:
        vectors, weights = spread(expansion.vectors), spread(expansion.weights)
        expansion = replace(expansion, vectors=vectors, weights=weights)
    model._fit, model._fitted_C, model._sparse = _bare_fit(expansion), None, not precomputed
    model.shape_fit_ = width if precomputed else max(len(expansion.support), 1), width
    model.n_features_in_, model._digest, model._epsilon = width, np.zeros((2, 3)), np.nan
    return model


def _set_classes(model: Any, stored: LibsvmModel) -> Expansion:
    """Sort the classes, as scikit-learn expects, and keep LIBSVM's order for tied votes."""
    order = stored.labels.argsort()
    stored, present = stored.reordered(order), np.ones(len(order), bool)
    model.classes_, model.class_weight_ = stored.labels, np.ones(len(order))
    model._support_labels, model._calibration = stored.owners, stored.calibration
    model.set_params(probability=stored.has_probabilities)
    if len(order) == 2:  # an output of exactly 0 goes to the file's second label
        model._scheme, model.break_ties = Binary(present), bool(order[0])
        return _negated(stored.expansion)
    model._scheme, model.break_ties = Ranked(present, order.argsort()), False
    return stored.expansion


def _bare_fit(expansion: Expansion) -> Fit:
    """A fit of which only the function is known."""
    count, nowhere = len(expansion.intercepts), np.empty(0, np.intp)
    return Fit(
        expansion,
        bounded=np.zeros(expansion.coefficients.nnz, bool),
        slack=Entries(nowhere, nowhere, np.empty(0)),
        norms=np.full(count, np.nan),
        widths=np.full(count, np.nan),
        gaps=np.full(count, np.nan),
        steps=np.zeros(count, np.intp),
        status=Status.OPTIMAL,
        definite=bool(expansion.kernel.definite),
    )
