"""A fit reaches the optimum, proves it, and says so when it does not."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from oracles import assert_optimal, machines, minimise_qp, outputs
from samples import clusters, sample_for, wave
from widemargin import SVC, SVR

both = pytest.mark.parametrize("estimator", [SVC, SVR])
KERNELS = ["linear", "poly", "rbf"]
LINE = np.array([[0.0], [2.0], [3.0]]), np.array([-1, 1, 1])
DIAGONAL = np.array([[0.0], [1.0], [2.0]]), np.array([0.0, 1.0, 2.0])


@pytest.mark.parametrize(
    ("model", "data", "beta", "w", "b", "objective"),
    [
        pytest.param(SVC(C=100), LINE, [-0.5, 0.5, 0], 1, -1, 0.5, id="hard margin"),
        pytest.param(
            SVR(C=100, epsilon=0.5), DIAGONAL, [-0.25, 0, 0.25], 0.5, 0.5, 0.125, id="hard tube"
        ),
        # With no free vector, b is the midpoint of its optimal range: [-0.5, 0], then [0.5, 1.1].
        pytest.param(SVC(C=0.25), LINE, [-0.25, 0.25, 0], 0.5, -0.25, 0.375, id="soft margin"),
        pytest.param(
            SVR(C=0.1, epsilon=0.5), DIAGONAL, [-0.1, 0, 0.1], 0.2, 0.8, 0.08, id="soft tube"
        ),
    ],
)
def test_three_points_give_the_worked_solution(model, data, beta, w, b, objective):
    model.set_params(kernel="linear", tol=1e-9).fit(*data)
    (machine,) = machines(model, *data)
    assert_array_equal(model.support_, np.flatnonzero(beta))
    assert_allclose(machine.beta, beta, atol=1e-8)
    assert_allclose(model.coef_, [[w]])
    assert_allclose(model.intercept_, [b])
    assert_allclose([machine.primal, machine.dual], objective)


def test_gaussian_hard_margin_has_the_worked_norm():
    (machine,) = machines(SVC(C=100, gamma=0.5, tol=1e-9).fit(*LINE), *LINE)
    assert machine.squared_norm == pytest.approx(2.443180, abs=1e-6)


@both
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("C", [0.05, 20])
def test_objectives_match_a_general_qp_solver(estimator, kernel, C):
    model = estimator(C=C, kernel=kernel, gamma=0.3, coef0=1, tol=1e-7)
    X, y = sample_for(model, rows=60)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    for machine in machines(model.fit(X, y, sample_weight=weights), X, y, weights):
        assert_allclose([machine.primal, machine.dual], machine.optimum(), rtol=1e-6)


@both
@given(
    seed=st.integers(0, 2**16),
    rows=st.integers(8, 400),
    features=st.integers(1, 12),
    classes=st.integers(2, 4),
    kernel=st.sampled_from(KERNELS),
    C=st.sampled_from([1e-3, 0.1, 1.0, 100.0]),
    tol=st.sampled_from([1e-2, 1e-3, 1e-6]),
    shrinking=st.booleans(),
)
def test_optimality_conditions_hold(
    estimator, seed, rows, features, classes, kernel, C, tol, shrinking
):
    model = estimator(C=C, kernel=kernel, gamma=1 / features, coef0=1, tol=tol, shrinking=shrinking)
    X, y = sample_for(model, rows, features, classes, seed=seed)
    weights = np.random.default_rng(seed).uniform(0.2, 3, rows)
    assert_optimal(model.fit(X, y, sample_weight=weights), X, y, weights)


@pytest.mark.parametrize("epsilon", [0.0, 0.01, 0.8])
def test_regression_is_optimal_for_any_tube(epsilon):
    X, y = wave(300)
    assert_optimal(SVR(gamma=0.3, epsilon=epsilon).fit(X, y), X, y)


def test_targets_inside_the_tube_need_no_support_vectors():
    X, y = wave()
    model = SVR(epsilon=5).fit(X, y)
    assert model.support_.shape == (0,)
    assert_allclose(model.predict(X), (y.min() + y.max()) / 2)
    assert_array_equal(model.duality_gap_, [0])


@both
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("distinct", [1, 5])
def test_equal_rows_with_conflicting_targets_are_solved(estimator, kernel, distinct):
    model = estimator(kernel=kernel, gamma=0.3, coef0=1)
    X, y = sample_for(model, rows=60)
    X = X[np.arange(60) % distinct]
    assert_optimal(model.fit(X, y), X, y)


@pytest.mark.parametrize("rows", [200, 1200])
def test_linear_kernel_in_raw_units_reaches_the_primal_optimum(rows):
    Z, y = clusters(rows)
    units = np.array([0.05, 15, 400, 3e4])
    X, signs = (Z + 3) * units, 2.0 * y - 1
    # The reference solves for (units * w, intercept, slacks), which is well scaled.
    slacks = np.eye(rows)
    optimum = minimise_qp(
        P=np.diag(np.r_[units**-2, np.zeros(1 + rows)]),
        q=np.r_[np.zeros(5), np.ones(rows)],
        A=-np.block([[signs[:, None] * Z, signs[:, None], slacks], [np.zeros((rows, 5)), slacks]]),
        b=np.r_[-np.ones(rows), np.zeros(rows)],
    )
    model = SVC(kernel="linear").fit(X, y)
    loss = np.maximum(0, 1 - signs * model.decision_function(X)).sum()
    assert np.sum(model.coef_**2) / 2 + loss == pytest.approx(optimum, rel=model.tol)


@both
@pytest.mark.parametrize("rows", [150, 1200])
def test_huge_C_with_tiny_gamma_reaches_the_optimum(estimator, rows):
    model = estimator(C=1e7, gamma=1e-5)
    X, y = sample_for(model, rows, classes=2)
    assert_optimal(model.fit(X, y), X, y, rounding=1e-5)


@both
@pytest.mark.parametrize("rows", [150, 1200])
def test_gaussian_kernel_ignores_a_huge_offset(estimator, rows):
    X, y = sample_for(estimator, rows)
    X = np.round(X * 256) / 256  # on this grid, adding the offset rounds nothing
    near, far = estimator(tol=1e-6).fit(X, y), estimator(tol=1e-6).fit(X + 2.0**30, y)
    assert_allclose(outputs(far, X + 2.0**30), outputs(near, X), atol=1e-4)


@both
def test_sigmoid_reaches_a_stationary_point_and_claims_no_gap(estimator):
    model = estimator(kernel="sigmoid", gamma=0.5, coef0=-0.5)
    X, y = sample_for(model, rows=300)
    for machine in machines(model.fit(X, y), X, y):
        machine.assert_feasible()
        assert machine.violation <= model.tol
    assert np.isnan(model.duality_gap_).all()


def test_an_indefinite_matrix_claims_no_gap():
    X, y = clusters()
    assert np.isnan(SVC(kernel="precomputed").fit(-X @ X.T, y).duality_gap_).all()


@both
@pytest.mark.parametrize("rows", [120, 600])
def test_stopping_short_warns_and_reports_the_true_gap(estimator, rows):
    model = estimator(C=10, gamma=0.3, max_iter=3)
    X, y = sample_for(model, rows)
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.fit(X, y)
    assert model.fit_status_ == 1
    assert np.max(model.n_iter_) <= 3
    assert np.all(model.duality_gap_ > model.tol)
    assert_allclose(model.duality_gap_, [machine.gap for machine in machines(model, X, y)])
    assert np.isfinite(outputs(model, X)).all()
