"""The risk report: its figures, and that each precondition lowers a grade."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats
from sklearn import svm
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, HalvingGridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler

from oracles import gram, minimise_in_box
from samples import clusters, sample_for, wave
from widemargin import LSSVC, LSSVR, SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, VirtualSVC
from widemargin.kernels import Conformal, Gaussian
from widemargin.theory import (
    Grade,
    RadiusMarginSVC,
    StructuralRiskSearch,
    compression_bound,
    rademacher_bound,
    risk_report,
    vc_bound,
)

T = [[0], [2], [3]], [-1, 1, 1]
X, y = clusters(300, distance=5)
X_test, y_test = (part[300:] for part in clusters(500, distance=5, seed=1))
TEST = {"X_test": X_test, "y_test": y_test}
G = {"gamma": 0.1}


def report_on(model, X=X, y=y, sample_weight=None, **options):
    weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
    return risk_report(clone(model).fit(X, y, **weighted), X, y, **weighted, **options)


def graded(report, grade):
    return {name for name, bound in report.bounds.items() if bound.grade is grade}


def test_the_worked_figures():
    hard = report_on(SVC(kernel="linear", C=np.inf), *T)
    assert (hard.margin, hard.radius, hard.capacity) == pytest.approx((2, 1.5, 2))
    assert (hard.n_support, hard.training_error, hard.sample_ratio) == (2, 0, 1.5)
    assert hard.small_sample
    assert hard["support_vectors"].value == pytest.approx(2 / 3)
    assert report_on(SVC(kernel="linear"), *T)["xi_alpha"].value == pytest.approx(2 / 3)


def test_the_worked_radius_margin_and_span():
    model = SVC(gamma=0.5, C=np.inf, tol=1e-9).fit(*T)
    report, spans = risk_report(model, *T), np.array([1.637211, 0.651429, 0.745020])
    assert report["radius_margin"].value == pytest.approx(4 * 0.522266 * 2.443180 / 3, rel=1e-4)
    assert report["span"].value == np.mean(np.abs(model.dual_coef_) * spans >= 1)


def test_a_hard_linear_margin_on_many_rows_gets_the_true_radius():
    rows, labels = clusters(600, 180, distance=4)
    report, K = report_on(SVC(kernel="linear", C=np.inf), rows, labels), rows @ rows.T
    square = -minimise_in_box(2 * K, -K.diagonal(), 0, np.inf, np.ones(600), 1)
    expected = 4 * square * (2 / report.margin) ** 2 / 600
    assert report["radius_margin"].value == pytest.approx(expected, rel=1e-3)


def test_the_bounds_are_fed_what_scikit_learns_fit_gives():
    peer = svm.SVC(kernel="linear", tol=1e-8).fit(X + 3, y)
    margins = (2 * y - 1) * peer.decision_function(X + 3)
    norm = np.hypot(np.linalg.norm(peer.coef_), peer.intercept_[0])
    report = report_on(SVC(kernel="linear", tol=1e-8), X + 3)
    expected = {
        "vc": vc_bound(np.mean(margins <= 0), 5, 300),
        "rademacher": rademacher_bound(margins, norm, np.sum((X + 3) ** 2)),
        "compression": compression_bound(len(peer.support_), 300),
    }
    assert {name: report[name].value for name in expected} == pytest.approx(expected, rel=1e-4)


def test_the_grades_of_a_model_that_was_fixed_in_advance():
    report = report_on(SVC(kernel="linear", loss="squared_hinge"))
    assert graded(report, Grade.GUARANTEE) == {"vc", "rademacher", "pac_bayes", "compression"}
    assert graded(report, Grade.LEAVE_ONE_OUT) == {
        "support_vectors",
        "radius_margin",
        "leave_one_out",
    }
    assert graded(report, Grade.HEURISTIC) == {"vc_margin", "d_eff", "span"}
    assert "radius_margin" not in report_on(SVC(**G)).bounds


def standardise(rows):
    return (rows - rows.mean(axis=0)) / rows.std(axis=0)


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (SVC(), "scale"),
        (make_pipeline(StandardScaler(), SVC(**G)), "StandardScaler"),
        (make_pipeline(FunctionTransformer(standardise), SVC(**G)), "FunctionTransformer"),
        (GridSearchCV(make_pipeline(StandardScaler(), SVC(**G)), {"svc__C": [1]}), "Scaler"),
        (HalvingGridSearchCV(SVC(**G), {"C": [1, 2]}, random_state=0), "settings"),
        (RadiusMarginSVC(), "settings"),
        (StructuralRiskSearch(SVC(**G), {"max_norm": [3]}), "settings"),
        (SVC(kernel="sigmoid", **G), "positive definite"),
        (SVC(kernel=Conformal(Gaussian(0.1), X[:5], np.ones(5), 3)), "made from data"),
        (SVC(probability=True, **G), "probabilities"),
        (VirtualSVC(SVC(**G), [lambda rows: rows + 0.1]), "virtual"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_the_sample_shaped_leaves_only_the_test_set(model, why):
    model = clone(model).fit(X, y)
    report = risk_report(model, X, y)
    assert graded(report, Grade.HEURISTIC) == set(report.bounds)
    assert why in report["compression"].note
    assert (report.best_guarantee.name, report.best_guarantee.value) == ("trivial", 1)
    assert len(report.advice) >= 2
    errors = np.sum(model.predict(X_test) != y_test)
    best = risk_report(model, X, y, **TEST).best_guarantee
    assert best.value == pytest.approx(stats.beta.ppf(0.95, errors + 1, 200 - errors))


@pytest.mark.parametrize(
    "step",
    [Normalizer(), FunctionTransformer(np.tanh), FrozenEstimator(StandardScaler().fit(X_test))],
    ids=lambda step: type(step).__name__,
)
def test_a_fixed_preparation_keeps_the_guarantees(step):
    assert report_on(make_pipeline(step, SVC(**G))).best_guarantee.value < 1


def test_a_kernel_that_is_indefinite_only_where_the_fit_did_not_look_is_caught():
    K = gram(X, X, **G)
    K[1, 3] = K[3, 1] = 1.5
    assert not graded(report_on(SVC(kernel="precomputed"), K), Grade.GUARANTEE)
    sound = report_on(SVC(kernel="precomputed"), gram(X, X, **G))
    assert sound.best_guarantee.value == pytest.approx(report_on(SVC(**G)).best_guarantee.value)
    assert "cannot prove" in str(sound)


def test_rows_without_weight_cannot_hide_errors():
    noisy = np.where(np.arange(300) % 3, y, 1 - y)
    report = report_on(SVC(**G), X, noisy, sample_weight=1.0 * (noisy == y))
    assert not graded(report, Grade.GUARANTEE)
    three = clusters(90, classes=3, distance=8)
    assert report_on(SVC(class_weight={0: 1, 1: 1, 2: 0}, **G), *three).best_guarantee.value == 1


@pytest.mark.parametrize(
    ("model", "weights", "why"),
    [
        (NuSVC(nu=0.1, **G), None, "nu"),
        (SVC(class_weight="balanced", **G), None, "class weights"),
        (SVC(**G), 1 + np.arange(300) % 2, "sample weights"),
        (SVC(C=1e-4, **G), None, "no free support vector"),
    ],
    ids=["nu", "balanced", "weights", "bounded"],
)
def test_what_spoils_refits_spares_the_bounds_on_every_function(model, weights, why):
    report = report_on(model, sample_weight=weights)
    assert graded(report, Grade.GUARANTEE) == {"rademacher", "pac_bayes"}
    assert report["support_vectors"].grade is Grade.HEURISTIC
    assert why in report["compression"].note


def test_an_unfinished_fit_is_no_compression_but_still_takes_its_share_of_delta():
    model = SVC(max_iter=10, **G)
    with pytest.warns(ConvergenceWarning):
        model.fit(X, y)
    report = risk_report(model, X, y)
    assert "short of its optimum" in report["compression"].note
    assert report.best_guarantee.value == pytest.approx(
        risk_report(model, X, y, delta=0.05 / 3)["pac_bayes"].value
    )


@pytest.mark.parametrize("model", [LSSVC(**G), LinearSVC(penalty="l1")], ids=repr)
def test_a_model_that_its_support_vectors_do_not_determine_has_no_compression(model):
    assert "compression" not in report_on(model).bounds


def test_delta_is_split_among_the_bounds_and_the_candidates():
    search = GridSearchCV(SVC(kernel="linear"), {"C": [1, 3, 10]}).fit(X, y)
    report = risk_report(search, X, y, n_candidates=5)
    support = len(search.best_estimator_.support_)
    assert report.n_candidates == 15
    assert report["compression"].value == compression_bound(support, 300, 0.05 / 15)
    assert report.best_guarantee.value == pytest.approx(
        compression_bound(support, 300, 0.05 / 15 / 4)
    )
    assert not graded(report, Grade.LEAVE_ONE_OUT)


def test_a_test_set_has_half_of_delta_and_pays_for_no_candidates():
    rows, labels = clusters(2000, distance=3)
    model = SVC(**G).fit(rows[:200], labels[:200])
    test = {"X_test": rows[200:], "y_test": labels[200:]}
    errors = np.sum(model.predict(rows[200:]) != labels[200:])
    report = risk_report(model, rows[:200], labels[:200], n_candidates=9, **test)
    assert [report["test_set"].value, report.best_guarantee.value] == pytest.approx(
        stats.beta.ppf([0.95, 0.975], errors + 1, 1800 - errors)
    )


def test_training_rows_are_no_test_set():
    report = report_on(SVC(), X_test=X[:50], y_test=y[:50])
    assert report["test_set"].grade is Grade.HEURISTIC
    assert report.best_guarantee.value == 1


def test_other_data_are_refused():
    model = SVC(**G).fit(X, y)
    for other in (X[::-1], y), (X, 1 - y), (X[:-1], y[:-1]), (X, y + 1), (X_test, y_test):
        with pytest.raises(ValueError, match="training data"):
            risk_report(model, *other)
    with pytest.raises(ValueError, match="sample_weight differs"):
        risk_report(model, X, y, sample_weight=np.arange(300))
    with pytest.raises(ValueError, match="together"):
        risk_report(model, X, y, X_test=X_test)
    with pytest.raises(NotFittedError):
        risk_report(SVC(), X, y)
    with pytest.raises(TypeError, match="widemargin"):
        risk_report(svm.SVC().fit(X, y), X, y)


@pytest.mark.parametrize("change", [{"gamma": 0.1}, {"C": 5}], ids=str)
def test_parameters_that_changed_after_the_fit_are_refused(change):
    with pytest.raises(ValueError, match="Fit the model again"):
        risk_report(SVC().fit(X, y).set_params(**change), X, y)


@pytest.mark.parametrize("store", [sp.csr_array, pd.DataFrame], ids=["sparse", "frame"])
def test_storage_makes_no_difference(store):
    model = make_pipeline(FunctionTransformer(), SVC(kernel="linear", tol=1e-8))
    expected, found = report_on(model), report_on(model, store(X))
    for name, bound in expected.bounds.items():
        assert found[name].value == pytest.approx(bound.value, rel=1e-3)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        *(SVC(multiclass=m, **G) for m in ("ovo", "ovr", "crammer_singer", "weston_watkins")),
        *(NuSVC(**G), LSSVC(**G), LinearSVC(), LinearSVC(multi_class="crammer_singer")),
        *(SVR(**G), NuSVR(**G), LSSVR(**G), LinearSVR(), LinearSVR(epsilon=0.3)),
        VirtualSVC(SVC(**G), [np.copy]),
    ],
    ids=lambda model: repr(model)[:50],
)
def test_every_model_reads_as_text_html_and_json(model, classes):
    report = report_on(model, *sample_for(model, 45, classes=classes))
    for text in str(report), report._repr_html_():
        assert "independent" in text
        assert "n_candidates" in text
    loaded = json.loads(report.to_json())
    assert loaded["best_guarantee"]["value"] == report.best_guarantee.value <= 1
    assert len(loaded["machines"]) == 3 * (classes == 3 and hasattr(model, "decision_function"))


def test_many_classes_compress_to_the_support_vectors_of_all_machines():
    rows, labels = clusters(300, classes=3, distance=8)
    report = report_on(SVC(tol=1e-8, **G), rows, np.array(["<a>", "b", "c"])[labels])
    support = len(svm.SVC(tol=1e-8, **G).fit(rows, labels).support_)
    assert report.best_guarantee.value == compression_bound(support, 300)
    assert [part.n_samples for part in report.machines] == [200] * 3
    assert "<a>" not in report._repr_html_()


def test_the_text_never_rounds_in_the_models_favour():
    report = report_on(SVC(**G), delta=1e-20)
    assert "at least 0.99999999999999999999," in report.verdict
    assert float(report.best_guarantee.shown) >= report.best_guarantee.value
    assert report["d_eff"].shown == "vacuous"


def test_regression_counts_the_tube_as_scikit_learn_does():
    rows, targets = wave(80)
    peer = svm.SVR(tol=1e-8, **G).fit(rows, targets)
    statistics = report_on(SVR(tol=1e-8, **G), rows, targets).statistics
    assert statistics["share_inside_tube"] == pytest.approx(1 - len(peer.support_) / 80)
    assert statistics["share_outside_tube"] == np.sum(np.abs(peer.dual_coef_) == 1) / 80
    assert statistics["leave_one_out_mean_squared_error"] > statistics["mean_squared_error"]


def test_the_solvers_tolerance_does_not_widen_a_narrow_tube():
    rows, targets = wave(200)
    targets, model = targets * 1e-3, SVR(C=1e-3, epsilon=1e-4, **G)
    test = {"X_test": rows[100:], "y_test": targets[100:]}
    report = report_on(model, rows[:100], targets[:100], **test)
    errors = model.fit(rows[:100], targets[:100]).predict(rows[100:]) - targets[100:]
    assert report.best_guarantee.value > np.mean(np.abs(errors) > 1e-4) > 0.3
