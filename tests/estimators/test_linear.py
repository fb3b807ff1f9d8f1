"""LinearSVC and LinearSVR reach the optimum of LIBLINEAR's objectives, by each of their methods."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.base import clone

from oracles import Plane, assert_same_function, minimise_qp
from samples import clusters, documents, plane, targets_for
from widemargin import LinearSVC, LinearSVR

every_loss = pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        LinearSVC(loss="hinge"),
        LinearSVC(penalty="l1"),
        LinearSVR(epsilon=0.05),
        LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.2),
    ],
    ids=["squared hinge", "hinge", "l1", "tube", "squared tube"],
)
SHAPES = {
    "narrow": lambda: plane(700, 5),
    "wide sparse": lambda: documents(300, 3000),
    "wide dense": lambda: plane(40, 450),
}
DISTORTIONS = {
    "raw units": lambda X: (X + 3) * [0.05, 15, 400, 3e4],
    "timestamps": lambda X: X * [1, 1, 1, 1e6] + [0, 0, 0, 1.7e9],
    "coordinates": lambda X: X * [0.01, 0.01, 1, 1] + [48.9, 2.3, 0, 0],
    "constant columns": lambda X: np.c_[X, np.full(len(X), 1e3), np.zeros(len(X))],
    "equal columns": lambda X: np.c_[X, X],
    "contradictory rows": lambda X: X[np.arange(len(X)) % 7],
    "sparse raw units": lambda X: sp.csr_array(np.maximum(X, 0) * [0.05, 15, 400, 3e4]),
}


def assert_reaches_optimum(model, X, score, weights=None):
    y = targets_for(model, score)
    problem = Plane.of(model, X, y, 1.0 if weights is None else weights)
    excess = 1 - problem.optimum() / problem.objective(model.fit(X, y, sample_weight=weights))
    assert -1e-5 <= excess <= model.duality_gap_[0] + 1e-6
    assert model.duality_gap_[0] <= model.tol


@every_loss
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("C", [0.01, 1, 1e4])
def test_the_objective_meets_the_qp_solver(model, shape, C):
    assert_reaches_optimum(clone(model).set_params(C=C), *SHAPES[shape]())


@every_loss
@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("C", [1, 1e6])
def test_awkward_columns_do_not_hide_the_optimum(model, distortion, C):
    X, score = plane(250, 4)
    assert_reaches_optimum(clone(model).set_params(C=C), DISTORTIONS[distortion](X), score)


@every_loss
@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize(
    "intercept", [{"fit_intercept": False}, {"intercept_scaling": 30}], ids=str
)
def test_the_intercept_is_the_weight_of_a_constant_feature(model, intercept, offset):
    X, score = plane(200, 4)
    weights = np.arange(200) % 4 / 2
    assert_reaches_optimum(clone(model).set_params(**intercept), X + offset, score + 0.5, weights)


@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize(("scale", "offset"), [(1e5, 3e5), (1e-4, 0), (1, 1e4)])
def test_targets_may_be_in_any_units(loss, scale, offset):
    X, score = plane(300, 4)
    assert_reaches_optimum(LinearSVR(loss=loss, C=100), X, scale * score + offset)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_a_long_table_reaches_the_optimum(loss):
    assert_reaches_optimum(LinearSVC(loss=loss), *plane(8200, 2))


@pytest.mark.parametrize("C", [1, 300])
def test_with_thousands_of_rows_and_of_features_the_gradient_vanishes(C):
    X, y = documents(3000, 2700)
    model = LinearSVR(C=C, loss="squared_epsilon_insensitive").fit(X, y)
    beta = 2 * C * (y - X @ model.coef_ - model.intercept_)
    gradient = np.r_[model.coef_ - X.T @ beta, model.intercept_ - beta.sum()]
    # The penalty is 1-strongly convex, so |gradient|²/2 bounds the excess.
    assert gradient @ gradient / 2 <= 100 * model.tol * Plane.of(model, X, y).objective(model)


@pytest.mark.parametrize("distortion", ["raw units", "coordinates", "contradictory rows"])
def test_crammer_singer_meets_the_qp_solver(distortion):
    X, y = clusters(120, classes=3)
    X = DISTORTIONS[distortion](X)
    model = LinearSVC(multi_class="crammer_singer").fit(X, y)
    Z, wrong = np.c_[X, np.ones(120)], 1 - np.eye(3)[y]
    units = np.abs(Z).max(axis=0)
    # For each row and class c:  f_c(x) - f_y(x) - slack <= -[c != y].
    leads = np.einsum("ick,ij->ickj", np.eye(3) - np.eye(3)[y][:, None], Z / units)
    optimum = minimise_qp(
        P=np.diag(np.r_[np.tile(units**-2, 3), np.zeros(120)]),
        q=np.r_[np.zeros(15), np.ones(120)],
        A=np.c_[leads.reshape(360, 15), -np.eye(120).repeat(3, axis=0)],
        b=-wrong.ravel(),
    )
    W = np.c_[model.coef_, model.intercept_]
    loss = (Z @ W.T + wrong).max(axis=1) - (Z @ W.T)[np.arange(120), y]
    assert np.sum(W**2) / 2 + loss.sum() == pytest.approx(optimum, rel=model.tol)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 3, 1: 0.5}], ids=str)
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "hinge", "fit_intercept": False},
        {"penalty": "l1", "intercept_scaling": 3},
        {"multi_class": "crammer_singer", "intercept_scaling": 2},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_attributes_and_scores_are_liblinears(settings, class_weight, classes):
    X, y = clusters(110, classes=classes)
    ours, peer = (
        kind(**settings, class_weight=class_weight, tol=1e-8, max_iter=10**5, random_state=0).fit(
            X, y
        )
        for kind in (LinearSVC, svm.LinearSVC)
    )
    for name in ("coef_", "intercept_"):
        assert_allclose(getattr(ours, name), getattr(peer, name), atol=1e-3, err_msg=name)
    assert ours.coef_.shape == peer.coef_.shape
    assert_same_function(ours, peer, X, atol=1e-2)


def test_the_l1_penalty_gives_exact_zeros_that_may_be_stored_sparsely():
    X, score = plane(200, 30)
    model = LinearSVC(penalty="l1", C=0.02).fit(X, score > 0)
    peer = svm.LinearSVC(penalty="l1", C=0.02, tol=1e-8, random_state=0).fit(X, score > 0)
    assert_array_equal(model.coef_ == 0, peer.coef_ == 0)
    expected = model.decision_function(X)
    assert sp.issparse(model.sparsify().coef_)
    for rows in (X, sp.csr_array(X)):
        assert_allclose(model.decision_function(rows), expected)
    assert_array_equal(model.densify().decision_function(X), expected)


@every_loss
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("fit_intercept", [True, False])
def test_all_zero_features_leave_only_the_intercept(model, storage, fit_intercept):
    model = clone(model).set_params(fit_intercept=fit_intercept)
    assert_reaches_optimum(model, storage(np.zeros((150, 3))), plane(150, 3)[1])
    assert not model.coef_.any()


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (LinearSVC, "C", np.inf),
        (LinearSVC, "penalty", "elasticnet"),
        (LinearSVC, "multi_class", "ovo"),
        (LinearSVC, "intercept_scaling", 0),
        (LinearSVR, "loss", "hinge"),
        (LinearSVR, "epsilon", -1),
        (LinearSVR, "max_time", 0),
    ],
)
def test_a_bad_parameter_is_named(estimator, name, value):
    with pytest.raises(ValueError, match=f"'{name}'"):
        estimator(**{name: value}).fit(*clusters())


def test_the_l1_penalty_refuses_the_plain_hinge():
    with pytest.raises(ValueError, match="squared_hinge"):
        LinearSVC("l1", "hinge").fit(*clusters())


@pytest.mark.parametrize("C", [0.1, 10])
def test_crammer_singer_on_wide_data_is_liblinears(C):
    X, along = documents(200, 900)
    y, settings = np.digitize(along, np.quantile(along, [0.3, 0.6])), {"C": C, "tol": 1e-7}
    ours = LinearSVC(multi_class="crammer_singer", **settings).fit(X, y)
    peer = svm.LinearSVC(multi_class="crammer_singer", random_state=0, max_iter=10**5, **settings)
    assert_allclose(ours.decision_function(X), peer.fit(X, y).decision_function(X), atol=1e-3)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
def test_a_tall_sparse_table_gives_liblinears_weights(penalty, fit_intercept):
    X, along = documents(2500, 800)
    settings = {"penalty": penalty, "fit_intercept": fit_intercept, "tol": 1e-7}
    y = along > np.median(along)
    peer = svm.LinearSVC(dual=False, max_iter=10**5, random_state=0, **settings).fit(X, y)
    assert_allclose(LinearSVC(**settings).fit(X, y).coef_, peer.coef_, atol=2e-3)
