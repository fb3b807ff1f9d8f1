"""The model depends on the values in the data, and not on how they are stored or scheduled."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info

from oracles import assert_identical, assert_same_function, gram, outputs
from samples import STORAGES, sample_for, thinned, untidy
from widemargin import SVC, SVR

pytestmark = pytest.mark.parametrize("estimator", [SVC, SVR])
seeds = st.integers(0, 2**16)


@pytest.mark.parametrize("storage", STORAGES)
def test_storage_changes_no_bit(estimator, storage):
    X, y = sample_for(estimator, features=8)
    X = np.round(10 * thinned(X, 0.4))  # every storage holds small integers exactly
    stored = STORAGES[storage](X)
    plain, model = estimator().fit(X, y), estimator().fit(stored, y)
    assert_identical(model, plain)
    for fit, rows in [(model, stored), (model, X), (plain, stored)]:
        assert_array_equal(outputs(fit, rows), outputs(plain, X))


@given(
    seed=seeds,
    rows=st.integers(8, 300),
    features=st.integers(2, 80),
    density=st.sampled_from([0.02, 0.2, 1.0]),
    kernel=st.sampled_from(["linear", "poly", "rbf", "sigmoid"]),
)
def test_dense_equals_sparse(estimator, seed, rows, features, density, kernel):
    X, y = sample_for(estimator, rows, features, seed=seed)
    X = thinned(X, density)
    plain, model = (estimator(kernel=kernel).fit(data, y) for data in (X, sp.csr_array(X)))
    assert_identical(model, plain)
    assert_array_equal(outputs(model, sp.csr_array(X)), outputs(plain, X))


@given(seed=seeds, rows=st.integers(8, 400), kernel=st.sampled_from(["linear", "poly", "rbf"]))
def test_row_order_does_not_matter(estimator, seed, rows, kernel):
    X, y = sample_for(estimator, rows, classes=2, seed=seed)
    order = np.random.default_rng(seed).permutation(rows)
    first, second = (estimator(kernel=kernel, tol=1e-8).fit(X[i], y[i]) for i in (..., order))
    assert_same_function(first, second, X, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_all_zero_features_give_a_constant(estimator, kernel, storage):
    X, y = sample_for(estimator)
    zeros = storage(np.zeros_like(X))
    assert np.ptp(outputs(estimator(kernel=kernel).fit(zeros, y), zeros), axis=0).max() < 1e-9


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed"])
@pytest.mark.parametrize("writeable", [True, False])
def test_the_callers_arrays_are_never_changed(estimator, kernel, writeable):
    X, y = sample_for(estimator)
    arrays = [gram(X, X) if kernel == "precomputed" else X + 50, y, np.arange(len(y)) % 3 / 2]
    before = [array.copy() for array in arrays]
    for array in arrays:
        array.flags.writeable = writeable
    estimator(C=3, kernel=kernel).fit(*arrays).predict(arrays[0])
    for array, original in zip(arrays, before, strict=True):
        assert_array_equal(array, original)


def test_the_callers_sparse_matrix_is_not_tidied(estimator):
    X, y = sample_for(estimator)
    X = thinned(X, 0.4)
    given_matrix = untidy(X)
    estimator().fit(given_matrix, y).predict(given_matrix)
    for part in ("data", "indices", "indptr"):
        assert_array_equal(getattr(given_matrix, part), getattr(untidy(X), part))


def test_a_model_outlives_changes_to_its_training_array(estimator):
    X, y = sample_for(estimator)
    scratch = X.copy()
    model = estimator().fit(scratch, y)
    scratch[:] = 0
    assert_array_equal(outputs(model, X), outputs(estimator().fit(X, y), X))


def test_refitting_forgets_the_earlier_data(estimator):
    model = estimator(kernel="linear").fit(*sample_for(estimator, 50, features=7, classes=4))
    assert model.coef_.shape[1] == 7
    X, y = sample_for(estimator)
    fresh = estimator(kernel="linear").fit(X, y)
    assert_identical(model.fit(X, y), fresh)
    assert_array_equal(model.coef_, fresh.coef_)


def test_overlapping_fits_agree_and_restore_the_blas_threads(estimator):
    X, y = sample_for(estimator, rows=1200)
    alone = estimator(n_jobs=-1).fit(X, y)
    before = threadpool_info()
    with ThreadPoolExecutor(3) as pool:
        for model in pool.map(lambda _: estimator().fit(X, y), range(6)):
            assert_identical(model, alone)
    assert all(library in threadpool_info() for library in before)
