"""The pictures show the right numbers, and render."""

import io
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from samples import clusters, wave
from widemargin import SVC, SVR, plot
from widemargin.theory import ConsistencyCurve, StructuralRiskSearch

AWKWARD = np.array(["$1-$2", r"$\nonsense$", "_hidden"])
"""Matplotlib would typeset the first, fail on the second, and drop the third from a legend."""


def drawn(picture, *arguments):
    ax = Figure().subplots()
    assert picture(*arguments, ax=ax) is ax
    ax.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return ax


def words(texts):
    return [text.get_text() for text in texts]


def labelled(artists, name):
    return next(artist for artist in artists if artist.get_label().startswith(name))


def searched(scores, *params):
    return SimpleNamespace(cv_results_={"params": params, "mean_test_score": scores})


def test_the_boundary_and_margins_lie_where_they_should():
    X, y = np.array([[0, 0], [2, 0], [3, 1], [-1, 1]]), [0, 1, 1, 0]
    ax = drawn(plot.decision_boundary, SVC(kernel="linear", C=10).fit(X, y), X, y)
    *_, lines, rings = ax.collections
    for path, x in zip(lines.get_paths(), (0, 1, 2), strict=True):
        assert_allclose(path.vertices[:, 0], x, atol=1e-2)
    assert_array_equal(rings.get_offsets(), X[:2])


def test_a_pipeline_on_a_frame_is_drawn_in_the_users_words():
    X, y = clusters(features=2, classes=3)
    X, y = pd.DataFrame(X, columns=AWKWARD[:2]), AWKWARD[y]
    ax = drawn(plot.decision_boundary, make_pipeline(StandardScaler(), SVC()).fit(X, y), X, y)
    texts = ax.get_legend().get_texts()
    assert words(texts) == [*AWKWARD, "support vectors"]
    assert not any(text.get_parse_math() for text in [*texts, ax.xaxis.label, ax.yaxis.label])


def test_support_vectors_are_not_ringed_among_other_rows():
    X, y = clusters(features=2)
    ax = drawn(plot.decision_boundary, SVC().fit(X, y), X[:10], y[:10])
    assert "support vectors" not in words(ax.get_legend().get_texts())


def test_the_tube_is_epsilon_to_either_side():
    X, y = [[0], [1], [2]], [0, 1, 2]
    ax = drawn(plot.regression_tube, SVR(kernel="linear", epsilon=0.5).fit(X, y), X, y)
    x, edge = labelled(ax.collections, "tube").get_paths()[0].vertices.T
    assert_allclose(np.abs(edge - (0.5 * x + 0.5)), 0.5)


def test_the_margins_are_cumulated():
    X, y = [[0], [2], [3]], ["a", "b", "b"]
    ax = drawn(plot.margin_distribution, SVC(kernel="linear", C=10).fit(X, y), X, y)
    assert_allclose(ax.lines[0].get_xydata()[1:], [[1, 1 / 3], [1, 2 / 3], [2, 1]])


def test_with_many_classes_negative_margins_are_the_errors():
    X, y = clusters(classes=4)
    model = SVC().fit(X, y)
    margins = drawn(plot.margin_distribution, model, X, y).lines[0].get_xdata()[1:]
    assert np.mean(margins > 0) == model.score(X, y)


def test_the_structure_stands_in_order_of_capacity():
    machine = SVC(kernel="poly", gamma=1, coef0=1)
    search = StructuralRiskSearch(machine, {"degree": [3, 1, 2]}, capacity="dimension")
    ax = drawn(plot.structural_risk, search.fit(*clusters(features=2)))
    assert words(ax.get_xticklabels()) == ["1 (h=3)", "2 (h=6)", "3 (h=10)"]
    risk, confidence, total, chosen = ax.lines
    assert_allclose(total.get_ydata(), risk.get_ydata() + confidence.get_ydata())
    assert chosen.get_xdata()[0] == total.get_ydata().argmin()


def test_a_vacuous_bound_is_left_off_the_consistency_curve():
    curve = ConsistencyCurve(*np.array([[10, 100], [0, 0.1], [0.3, 0.2], [1, 0.6]]))
    ax = drawn(plot.consistency, curve)
    assert_array_equal(labelled(ax.lines, "bound").get_ydata(), [np.nan, 0.6])


def test_the_heatmap_shows_the_best_over_the_rest_and_leaves_holes():
    search = searched(
        [0.5, 0.7, 0.9, np.nan],
        {"svc__C": 10, "svc__gamma": 0.1, "degree": 1},
        {"svc__C": 10, "svc__gamma": 0.1, "degree": 2},
        {"svc__C": 2, "svc__gamma": "scale", "degree": 3},
        {"svc__C": 2, "svc__gamma": 0.1, "degree": 4},
    )
    ax = drawn(plot.search_heatmap, search)
    assert_array_equal(ax.images[0].get_array().filled(-1), [[-1, 0.9], [0.7, -1]])
    assert words(ax.get_yticklabels() + ax.get_xticklabels()) == ["2", "10", "0.1", "scale"]
    assert_array_equal(ax.collections[0].get_offsets(), [[1, 0]])


@pytest.mark.parametrize(
    ("grid", "across", "shape"),
    [
        ({"C": [1, 2], "gamma": [1], "degree": [1, 2, 3], "coef0": [0, 1]}, "degree", (2, 3)),
        ({"C": [1, 2], "class_weight": [None, {0: 2, 1: 1}]}, "class_weight", (2, 2)),
        ({"C": [1, 2, 3]}, "", (3, 1)),
        ({}, "", (1, 1)),
    ],
)
def test_without_gamma_the_heatmap_takes_what_varies_most(grid, across, shape):
    search = GridSearchCV(SVC(), grid, cv=2, scoring=["f1", "accuracy"], refit="accuracy")
    ax = drawn(plot.search_heatmap, search.fit(*clusters()))
    assert (ax.get_xlabel(), ax.images[0].get_array().shape) == (across, shape)
    assert ax.images[0].get_array().max() == search.best_score_


def test_the_confusion_matrix_is_scikit_learns():
    y, predictions = AWKWARD[np.random.default_rng(0).integers(3, size=(2, 60))]
    ax = drawn(plot.confusion_matrix, y, predictions)
    assert words(ax.texts) == list(map(str, metrics.confusion_matrix(y, predictions).ravel()))
    ticks = ax.get_xticklabels() + ax.get_yticklabels()
    assert words(ticks) == [*AWKWARD] * 2
    assert not any(tick.get_parse_math() for tick in ticks)


def test_many_classes_do_not_crowd_the_confusion_matrix():
    ax = drawn(plot.confusion_matrix, np.arange(300), np.arange(300))
    assert len(ax.get_xticks()) <= 25
    assert not ax.texts


def test_residuals_are_targets_less_predictions():
    ax = drawn(plot.residuals, [1, 5], [2, 3])
    assert_array_equal(ax.collections[0].get_offsets(), [[2, -1], [3, 2]])


@pytest.mark.parametrize(
    ("picture", "arguments", "message"),
    [
        (plot.decision_boundary, (SVC(), *clusters()), "two features, but X has 4"),
        (plot.regression_tube, (SVR(), *wave()), "one feature, but X has 4"),
        (plot.search_heatmap, (GridSearchCV(SVC(), {}),), "fitted search"),
        (plot.search_heatmap, (searched([np.nan], {}),), "has a score"),
        (plot.confusion_matrix, (["1"], [1]), "both be names"),
        (plot.residuals, ([1, 2], [1]), "inconsistent"),
    ],
)
def test_what_cannot_be_drawn_is_refused(picture, arguments, message):
    with pytest.raises(ValueError, match=message):
        drawn(picture, *arguments)


def test_pyplot_is_imported_only_to_make_a_figure():
    script = """
import sys, matplotlib.figure
from widemargin import SVC, plot
new = lambda: matplotlib.figure.Figure().subplots()
X, y = [[0, 0], [1, 1]], [0, 1]
plot.decision_boundary(SVC().fit(X, y), X, y, ax=new())
class Search:
    cv_results_ = {"params": [{"C": 1}], "mean_test_score": [1]}
plot.search_heatmap(Search, ax=new())
assert "matplotlib.pyplot" not in sys.modules
matplotlib.use("agg")
assert plot.confusion_matrix(y, y).figure.number == 1
"""
    subprocess.run([sys.executable, "-c", script], check=True)
