"""Bad input is refused, with a message that names the cause."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import NotFittedError

from oracles import gram
from samples import clusters
from widemargin import SVC, SVR

both = pytest.mark.parametrize("estimator", [SVC, SVR])
X, y = clusters(20)
ONES = np.ones(len(y))


def spoilt(array, value):
    array = array.astype(float)
    array.flat[7] = value
    return array


def never_called(A, B):
    pytest.fail("the kernel was evaluated before the input was checked")


BAD_DATA = {
    "NaN in X": (spoilt(X, np.nan), y, None, "NaN"),
    "NaN in sparse X": (sp.csr_array(spoilt(X, np.nan)), y, None, "NaN"),
    "infinity in X": (spoilt(X, np.inf), y, None, "inf"),
    "NaN in y": (X, spoilt(y, np.nan), None, "NaN"),
    "infinity in y": (X, spoilt(y, np.inf), None, "inf"),
    "no rows": (X[:0], y[:0], None, "sample|row|empty"),
    "no columns": (X[:, :0], y, None, "feature|column|empty"),
    "flat X": (X[:, 0], y, None, "2D|dimension"),
    "short y": (X, y[1:], None, "samples|rows"),
    "two targets": (X, np.c_[y, y], None, "1d|shape"),
    "short weights": (X, y, ONES[1:], "weight"),
    "negative weight": (X, y, spoilt(ONES, -1), "(?i)negative"),
    "NaN weight": (X, y, spoilt(ONES, np.nan), "weight"),
    "infinite weight": (X, y, spoilt(ONES, np.inf), "weight"),
    "no weight": (X, y, 0 * ONES, "weight"),
}
BAD_VALUES = [
    ("C", 0), ("C", -1), ("C", np.nan), ("kernel", "gauss"), ("gamma", -1), ("gamma", "wide"),
    ("gamma", np.inf), ("degree", -1), ("coef0", np.nan), ("tol", 0), ("tol", np.nan),
    ("cache_size", 0), ("max_iter", -2), ("n_jobs", 0),
]  # fmt: skip
BAD_TYPES = [
    ("C", "1"), ("kernel", 3), ("gamma", [1.0]), ("degree", 2.5), ("shrinking", "yes"),
    ("tol", None), ("cache_size", "1GB"), ("max_iter", 1.5), ("n_jobs", "all"),
]  # fmt: skip


@both
@pytest.mark.parametrize("fault", BAD_DATA)
def test_bad_data_is_refused_before_any_work(estimator, fault):
    *data, cause = BAD_DATA[fault]
    with pytest.raises(ValueError, match=cause):
        estimator(kernel=never_called).fit(*data)


@pytest.mark.parametrize(
    ("labels", "weights", "cause"),
    [(ONES, None, "class"), (y, y, "class"), (X[:, 0], None, "continuous")],
    ids=["one class", "one class with weight", "real targets"],
)
def test_a_classifier_needs_two_classes(labels, weights, cause):
    with pytest.raises(ValueError, match=cause):
        SVC(kernel=never_called).fit(X, labels, sample_weight=weights)


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        *[(estimator, *fault) for estimator in (SVC, SVR) for fault in BAD_VALUES],
        (SVC, "multiclass", "all"),
        (SVC, "decision_function_shape", "square"),
        (SVC, "class_weight", "even"),
        (SVC, "class_weight", {0: -1.0}),
        (SVC, "class_weight", {0: np.nan}),
        (SVR, "epsilon", -0.1),
    ],
)
def test_a_bad_parameter_is_named_at_fit(estimator, name, value):
    model = estimator(**{name: value})
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        model.fit(X, y)


@both
@pytest.mark.parametrize(("name", "value"), BAD_TYPES)
def test_a_wrong_type_is_both_a_value_error_and_a_type_error(estimator, name, value):
    with pytest.raises(ValueError, match=rf"\b{name}\b") as caught:
        estimator(**{name: value}).fit(X, y)
    assert isinstance(caught.value, TypeError)


@both
def test_a_precomputed_matrix_needs_a_column_for_each_training_row(estimator):
    model, K = estimator(kernel="precomputed"), gram(X, X)
    with pytest.raises(ValueError, match="square"):
        model.fit(K[:, 1:], y)
    model.fit(K, y)
    with pytest.raises(ValueError, match=str(len(y))):
        model.predict(K[:, 1:])


@both
@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        pytest.param(lambda A, B: np.ones((len(A), len(B) + 1)), "shape", id="shape"),
        pytest.param(lambda A, B: np.full((len(A), len(B)), np.nan), "NaN|finite", id="NaN"),
    ],
)
def test_a_callable_must_return_a_finite_block(estimator, kernel, cause):
    with pytest.raises(ValueError, match=cause):
        estimator(kernel=kernel).fit(X, y)


@both
def test_an_overflowing_kernel_is_refused(estimator):
    with pytest.raises(ValueError, match=r"finite|overflow"):
        estimator(kernel="poly", degree=200, gamma=100).fit(X, y)


@both
@pytest.mark.parametrize(
    ("rows", "cause"),
    [(X[:, 1:], "features"), (spoilt(X, np.nan), "NaN"), (spoilt(X, np.inf), "inf"), (X[0], "2D")],
)
def test_bad_rows_are_refused_at_predict(estimator, rows, cause):
    model = estimator().fit(X, y)
    with pytest.raises(ValueError, match=cause):
        model.predict(rows)


@both
def test_predicting_needs_a_fit(estimator):
    with pytest.raises(NotFittedError):
        estimator().predict(X)
