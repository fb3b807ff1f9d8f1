"""What every formulation shares: storage, threads, copies and checked parameters."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.base import clone

from oracles import assert_identical, assert_same_function, gram, outputs
from samples import sample_for, thinned
from widemargin import LSSVC, LSSVR, SVC, SVDD, SVR, NuSVC, NuSVR, OneClassSVM

every_model = pytest.mark.parametrize(
    "model",
    [
        SVC(loss="squared_hinge", multiclass="dag"),
        SVC(multiclass="crammer_singer"),
        SVC(multiclass="weston_watkins"),
        SVC(probability=True),
        SVR(loss="squared_epsilon_insensitive", epsilon=0.5),
        NuSVC(nu=0.6, multiclass="ovr"),
        NuSVR(nu=0.2),
        OneClassSVM(),
        SVDD(),
        LSSVC(cache_size=16),
        LSSVR(cache_size=16),
    ],
    ids=repr,
)


@every_model
@pytest.mark.parametrize("rows", [150, 2600])
def test_threads_sparse_storage_and_pickling_change_no_bit(model, rows):
    X, y = sample_for(model, rows, features=6)
    X = thinned(X, 0.5)
    first = clone(model).set_params(n_jobs=1).fit(X, y)
    other = pickle.loads(pickle.dumps(clone(model).set_params(n_jobs=3).fit(sp.csr_array(X), y)))
    assert_identical(other, first)
    assert sp.issparse(other.support_vectors_)
    assert_array_equal(outputs(other, sp.csr_array(X[:99])), outputs(first, X[:99]))
    if hasattr(model, "predict_proba"):
        assert_array_equal(other.predict_proba(X[:99]), first.predict_proba(X[:99]))


@every_model
def test_row_order_and_a_callable_kernel_give_the_same_function(model):
    X, y = sample_for(model)
    named = clone(model).set_params(gamma=1, tol=1e-8).fit(X, y)
    assert_same_function(clone(named).set_params(kernel=gram).fit(X[::-1], y[::-1]), named, X)


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (SVC, "loss", "epsilon_insensitive"),
        (SVC, "probability", "yes"),
        (SVR, "loss", "hinge"),
        (NuSVC, "nu", 0),
        (NuSVC, "multiclass", "crammer_singer"),
        (NuSVR, "nu", 1.1),
        (NuSVR, "C", np.inf),
        (OneClassSVM, "nu", np.nan),
        (SVDD, "C", -1),
        (LSSVC, "C", np.inf),
        (LSSVR, "C", 0),
    ],
)
def test_a_bad_parameter_is_named(estimator, name, value):
    with pytest.raises(ValueError, match=f"'{name}'"):
        estimator(**{name: value}).fit(*sample_for(estimator))
