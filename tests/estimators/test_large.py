"""Problems big enough for working sets, shrinking, threads and float32 tiles."""

import tracemalloc
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from oracles import assert_identical, assert_optimal, assert_same_function, gram, outputs
from samples import clusters, sample_for, thinned
from widemargin import SVC, SVR, LinearSVC

ROWS = 3000
LAYOUTS = {"narrow": (6, 1.0), "wide": (300, 1.0), "mostly zeros": (400, 0.03)}  # width, density
TASKS = {
    "binary": (SVC(C=3), 2),
    "pairs": (SVC(C=3, decision_function_shape="ovo"), 4),
    "regression": (SVR(epsilon=0.2), None),
    "rest": (SVC(C=3, multiclass="ovr"), 3),
    "cubic": (SVC(kernel="poly", coef0=1), 2),
    "linear": (SVC(kernel="linear"), 2),
}
CASES = [(task, layout) for task in ("binary", "pairs", "regression") for layout in LAYOUTS]
CASES += [("rest", "narrow"), ("cubic", "wide"), ("linear", "narrow")]
FEW_CASES = [("binary", "wide"), ("pairs", "mostly zeros"), ("regression", "narrow")]

every_case = pytest.mark.parametrize(("task", "layout"), CASES)
few_cases = pytest.mark.parametrize(("task", "layout"), FEW_CASES)


@cache
def fitted(task, layout):
    """A fit at the default tolerance, with its data and some unseen rows."""
    (model, classes), (features, density) = TASKS[task], LAYOUTS[layout]
    X, y = sample_for(model, ROWS + 200, features, classes)
    X = thinned(X, density)
    model = clone(model).set_params(gamma=1 / X.var(axis=0).sum(), n_jobs=2)
    return model.fit(X[:ROWS], y[:ROWS]), X[:ROWS], y[:ROWS], X[ROWS:]


@every_case
def test_optimality_holds_when_recomputed_in_float64(task, layout):
    model, X, y, _ = fitted(task, layout)
    assert_optimal(model, X, y, rounding=model.tol / 4)


@every_case
def test_float32_tiles_agree_with_float64(task, layout):
    model, X, y, unseen = fitted(task, layout)
    exact = clone(model).set_params(tol=1e-8).fit(X, y)  # too tight for float32
    assert_optimal(exact, X, y)
    assert_same_function(model, exact, unseen, atol=20 * model.tol)


@every_case
def test_thread_count_changes_no_bit(task, layout):
    model, X, y, unseen = fitted(task, layout)
    for n_jobs in (1, 3):
        other = clone(model).set_params(n_jobs=n_jobs).fit(X, y)
        assert_identical(other, model)
        assert_array_equal(outputs(other, unseen), outputs(model, unseen))


@every_case
def test_sparse_storage_changes_no_bit(task, layout):
    model, X, y, unseen = fitted(task, layout)
    other = clone(model).fit(sp.csr_array(X), y)
    assert_identical(other, model)
    assert_array_equal(outputs(other, sp.csr_array(unseen)), outputs(model, unseen))


@few_cases
@pytest.mark.parametrize(
    "setting", [{"cache_size": 1}, {"cache_size": 12}, {"shrinking": False}], ids=str
)
def test_speed_settings_keep_the_optimum(task, layout, setting):
    model, X, y, unseen = fitted(task, layout)
    other = clone(model).set_params(**setting).fit(X, y)
    assert_optimal(other, X, y, rounding=model.tol / 4)
    assert_same_function(other, model, unseen, atol=20 * model.tol)


@pytest.mark.parametrize("task", ["binary", "regression"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_outputs_follow_from_the_attributes_in_any_batch(task, layout):
    model, _, _, unseen = fitted(task, layout)
    K = gram(unseen, model.support_vectors_, gamma=model.gamma)
    expected = K @ model.dual_coef_[0] + model.intercept_
    for batch in (slice(None), slice(1), slice(7, 40)):
        assert_allclose(outputs(model, unseen[batch]), expected[batch], atol=model.tol / 4)


def test_a_callable_is_asked_for_blocks_and_not_the_whole_matrix():
    X, y = clusters(ROWS, distance=4)
    sizes = []

    def kernel(A, B):
        sizes.append(len(A) * len(B))
        return gram(A, B, gamma=0.25)

    model = SVC(kernel=kernel, cache_size=8).fit(X, y)
    assert max(sizes) < ROWS**2 / 2
    assert np.mean(sizes) > 100
    assert_same_function(model, SVC(gamma=0.25).fit(X, y), X[:200], atol=20 * model.tol)


def sorted_by_target(X, y):
    order = y.argsort(kind="stable")
    return X[order], y[order]


def with_three_of_a_class(X, y):
    return X, 1 * (np.arange(len(y)) < 3)


@pytest.mark.parametrize(
    ("model", "arrange"),
    [
        (SVC(C=3, gamma=0.3), sorted_by_target),
        (SVC(C=3, gamma=0.3), with_three_of_a_class),
        (SVR(gamma=0.3, epsilon=0.4), sorted_by_target),
    ],
    ids=["sorted", "rare", "regression"],
)
def test_a_start_on_samples_leaves_every_row_optimal(model, arrange):
    X, y = arrange(*sample_for(model, 10_000, classes=2))
    assert_optimal(clone(model).fit(X, y), X, y, rounding=model.tol / 4)


@pytest.mark.slow
def test_more_kernel_values_than_32_bits_count():
    # Every row is a support vector at its bound: targets alternate, and C is too small to fit them.
    n, rng = 48_000, np.random.default_rng(0)
    X, y = rng.normal(size=(n, 2)), np.resize([1.0, -1.0], n)
    model = SVR(C=1e-4, gamma=0.5).fit(X, y)
    assert n * len(model.support_) > 2**31
    assert_allclose(model.dual_coef_[0], 1e-4 * y[model.support_])
    expected = gram(X[-50:], X, gamma=0.5) @ (1e-4 * y) + model.intercept_
    assert_allclose(model.predict(X)[-50:], expected, atol=1e-6)


@pytest.mark.parametrize("model", [SVC(), SVC(kernel="linear"), LinearSVC()], ids=str)
def test_a_memory_map_is_predicted_without_a_copy(model, tmp_path):
    rows = np.lib.format.open_memmap(tmp_path / "rows.npy", "w+", np.uint8, (100_000, 200))
    rows[:] = np.random.default_rng(0).integers(256, size=rows.shape, dtype=np.uint8)
    model = clone(model).set_params(n_jobs=1).fit(rows[:40], np.arange(40) % 2)
    expected = model.predict(rows[-500:].astype(float))
    tracemalloc.start()
    found = model.predict(rows)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < rows.nbytes / 2
    assert_array_equal(found[-500:], expected)
