"""Preparation, splits and scores, against scikit-learn, SciPy and hand-worked values."""

import copy
import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import StandardScaler

from widemargin import kernels
from widemargin.tables import steps, target
from widemargin.tables.kernel_formulas import parse_kernel
from widemargin.tables.model import TableModel
from widemargin.tables.reading import read_table
from widemargin.tables.scores import score
from widemargin.tables.settings import Settings
from widemargin.tables.sources import Source
from widemargin.tables.splits import Splitter
from widemargin.tables.training import Training

N = 60
FIXED = {"C": 1.0, "gamma": 0.1}


def columns():
    rng = np.random.default_rng(0)
    size = rng.normal(5, 2, N)
    words = ["good", "bad", "slow", "quick", "kind", "rude", "dear"]
    return {
        "row": np.arange(N),
        "code": [f"K{k * 7919:x}z" for k in range(N)],
        "size": size,
        "gappy": np.where(np.arange(N) % 9, rng.normal(size=N).astype(str), "NA"),
        "colour": rng.choice(["red", "green"], N).astype(object),
        "day": [f"2024-{1 + k // 5:02}-{1 + k % 5:02}" for k in range(N)],
        "remark": [" ".join(rng.choice(words, 5)) for _ in range(N)],
        "same": ["x"] * N,
        "y": np.where(size + rng.normal(size=N) > 5, "big", "small"),
    }


@pytest.fixture(scope="module")
def table_of(tmp_path_factory):
    def table_of(columns):
        path = tmp_path_factory.mktemp("tables") / "data.csv"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return read_table(Source(path), list(columns))

    return table_of


@pytest.fixture(scope="module")
def trained(table_of):
    table = table_of(columns())
    return table, Training(table, Settings(target="y", **FIXED)).run()[0]


def test_each_column_gets_its_use(trained):
    assert {step.column: step.kind for step in trained[1].steps} == {
        "size": "number",
        "gappy": "number",
        "colour": "category",
        "day": "date",
        "remark": "text",
    }


def test_scaling_and_tf_idf_agree_with_scikit_learn(trained):
    (table, model), raw = trained, columns()
    X = model.features(table)
    np.testing.assert_allclose(X[:, :1], StandardScaler().fit_transform(raw["size"][:, None]))
    expected = TfidfVectorizer(sublinear_tf=True).fit_transform(raw["remark"]).toarray()
    np.testing.assert_allclose(X[:, -7:], expected)


@pytest.mark.parametrize("name", ["y", "size"])
def test_held_out_rows_have_no_part_in_preparation_or_tuning(table_of, name):
    raw, settings = columns(), Settings(target=name, ignore=("row", "code"))
    training = Training(table_of(raw), settings)
    held = training.splitter.hold_out(training.rows, settings.holdout)[1]
    first = training.run()[1]
    raw["size"][held] += 1000.5
    raw["colour"][held] = "blue"
    for row in held:
        raw["remark"][row], raw["same"][row] = "words never seen before", "other"
    second = Training(table_of(raw), settings).run()[1]
    np.testing.assert_array_equal(first.X, second.X)
    np.testing.assert_array_equal(first.y, second.y)
    assert first.search.best_params_ == second.search.best_params_
    assert first.search.best_score_ == second.search.best_score_


@given(st.lists(st.integers(0, 7), min_size=8), st.sampled_from(["class", "group", "time"]))
def test_splits_part_the_rows_and_respect_classes_groups_and_time(keys, by):
    keys = np.array([*keys, 0, 1, 2])
    splitter, rows = Splitter(keys, by, seed=0), np.arange(len(keys))
    learnt, held = splitter.hold_out(rows, 0.2)
    assert sorted([*learnt, *held]) == list(rows)
    assert by != "class" or set(keys[learnt]) == set(keys)
    for train, test in [(learnt, held), *splitter.folds(rows, 3)]:
        assert not set(train) & set(test)
        assert by == "class" or not set(keys[train]) & set(keys[test])
        assert by != "time" or keys[train].max() < keys[test].min()


def test_scores_agree_with_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    truth, predictions = rng.choice(["a", "b", "c"], (2, 50)).astype(object)
    found = score("classification", truth, predictions, "a")
    exact = binomtest(int((truth != predictions).sum()), 50, alternative="less").proportion_ci()
    assert found["error_bound"] == pytest.approx(exact.high)
    assert found["baseline"]["error"] == pytest.approx(np.mean(truth != "a"))
    balanced = metrics.balanced_accuracy_score(truth, predictions)
    assert found["balanced_accuracy"] == pytest.approx(balanced)
    truth, predictions = rng.normal(size=(2, 50))
    found = score("regression", truth, predictions, 0.0)
    assert found["r2"] == pytest.approx(metrics.r2_score(truth, predictions))
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, predictions))


def test_too_many_classes_or_categories_are_refused(table_of, monkeypatch):
    monkeypatch.setattr(target, "MOST_CLASSES", 10)
    monkeypatch.setattr(steps, "MOST_CATEGORIES", 10)
    with pytest.raises(ValueError, match="60 classes, and the limit is 10"):
        Training(table_of(columns()), Settings(target="code"))
    with pytest.raises(ValueError, match="categories, and the limit is 10"):
        Training(table_of(columns()), Settings(target="y", categorical=("code",))).run()


def test_a_state_written_by_hand_to_the_documented_schema_opens(table_of):
    from widemargin import SVR

    number = {"kind": "number", "column": "a", "fill": 3, "centre": 1, "scale": 2, "flagged": True}
    state = {
        "schema": 1,
        "columns": ["a", "b", "c", "y"],
        "conventions": {"missing": [], "not_missing": [], "decimal": None},
        "target": {"task": "regression", "column": "y", "labels": [], "centre": 0, "scale": 1},
        "steps": [
            number,
            {"kind": "category", "column": "b", "levels": ["", "red"]},
            {"kind": "text", "column": "c", "terms": ["p", "q"], "weights": np.array([3.0, 4.0])},
        ],
        "summary": {},
    }
    model = TableModel.from_state(state, SVR().fit(np.eye(6), np.arange(6)))
    X = model.features(table_of({"c": ["P q", "r"], "b": ["RED", ""], "a": [5, "?"]}))
    np.testing.assert_allclose(X, [[2, 0, 0, 1, 0.6, 0.8], [1, 1, 1, 0, 0, 0]])


@given(st.data(), st.sampled_from([None, -1, 0, "x", [], [1], {}, np.nan, np.zeros(2), ["a", "a"]]))
def test_an_altered_state_is_refused_or_still_usable(trained, data, junk):
    table, model = trained
    state = copy.deepcopy(model.to_state())
    part = data.draw(
        st.sampled_from([state, state["target"], state["conventions"], *state["steps"]])
    )
    part[data.draw(st.sampled_from(sorted(part)))] = junk
    try:
        altered = TableModel.from_state(state, model.estimator)
        X = altered.features(table)
    except ValueError:
        return
    assert len(altered.predict(X)) == N


def test_a_kernel_formula_means_what_python_would():
    expected = (
        2 * kernels.Gaussian(0.5) + kernels.Normalized(kernels.Polynomial(2)) * kernels.Linear()
    )
    assert parse_kernel("2*RBF(0.5) + normalized(poly(degree=2)) * linear") == expected


@given(st.lists(st.sampled_from([*"()+*,=-.2[]", "rbf", "poly", "gamma", "print", "'a'", " "])))
def test_any_formula_gives_a_kernel_or_an_error(parts):
    try:
        found = parse_kernel("".join(parts))
    except ValueError as error:
        found = str(error)
    assert isinstance(found, kernels.Kernel) or found in ("rbf", "poly") or "--kernel" in found


def test_a_constant_keeps_its_unit(table_of):
    table = table_of({"x": [0.1, 0.1, 0.1, "?"] * 15, "size": columns()["size"], "y": [0.1] * N})
    model = Training(table, Settings(target="y", task="regression", **FIXED)).run()[0]
    assert model.target.scale == 1
    assert model.features(table_of({"x": [0.3], "size": [5]}))[0, 0] == pytest.approx(0.2)


def test_a_row_counter_with_a_gap_is_still_left_out(table_of):
    raw = columns()
    table = table_of({"n": [*range(30), "?", *range(31, N)], "size": raw["size"], "y": raw["y"]})
    model = Training(table, Settings(target="y", **FIXED)).run()[0]
    assert [step.column for step in model.steps] == ["size"]
