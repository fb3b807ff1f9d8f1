"""The search without a grid finds what a wide grid would."""

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_circles
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import scale

from samples import clusters, wave
from widemargin import SVCCV, SVRCV
from widemargin.selection import search as search_module

WIDE = {"Cs": 2.0 ** np.arange(-5, 12, 2), "gammas": 2.0 ** np.arange(-11, 8, 2)}


def chessboard(rows=600):
    X = np.random.default_rng(0).uniform(0, 6, (rows, 2))
    return X, X.astype(int).sum(axis=1) % 2


@pytest.mark.parametrize(
    "data",
    [
        (scale(load_wine().data), load_wine().target),
        make_circles(300, noise=0.08, random_state=0),
        chessboard(),
    ],
    ids=["wine", "circles", "chessboard"],
)
def test_it_is_near_the_best_of_a_wide_grid_in_fewer_trials(data):
    found, wide = SVCCV().fit(*data), SVCCV(**WIDE).fit(*data)
    assert found.best_score_ >= wide.best_score_ - 0.015
    assert len(found.cv_results_["params"]) < len(wide.cv_results_["params"])


def test_units_do_not_matter():
    X, y = wave(200, features=2)
    plain, scaled = SVRCV().fit(X, y), SVRCV().fit(X * 1024 + 4096, y * 2**16)
    assert scaled.best_score_ == pytest.approx(plain.best_score_, abs=1e-3)
    assert plain.best_score_ > 0.95


def test_a_list_that_is_given_is_kept_while_the_other_is_searched():
    table = SVCCV(Cs=[3, 30]).fit(*clusters()).cv_results_
    assert set(table["param_C"]) == {3, 30}
    assert len(set(table["param_gamma"])) > 2


def test_large_data_are_scouted_on_a_sample_and_scored_whole(monkeypatch):
    monkeypatch.setattr(search_module, "LARGE", 500)
    monkeypatch.setattr(search_module, "SAMPLE_ROWS", 300)
    X, y = clusters(1000, distance=3)
    found = SVCCV().fit(X, y)
    again = SVCCV(Cs=[found.best_params_["C"]], gammas=[found.best_params_["gamma"]]).fit(X, y)
    assert found.best_score_ == pytest.approx(again.best_score_, abs=0.003)


@pytest.mark.parametrize("lists", [{}, WIDE], ids=["automatic", "grid"])
def test_max_time_leaves_a_model_and_a_warning(lists):
    X, y = clusters(400, distance=5)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        found = SVCCV(max_time=1e-9, **lists).fit(X, y)
    assert len(found.cv_results_["params"]) < 10
    assert len(found.predict(X)) == 400


def test_verbose_draws_a_bar(capsys):
    SVCCV(verbose=True).fit(*clusters())
    assert "SVCCV: 100%" in capsys.readouterr().err
