"""A fit can be watched, limited and interrupted."""

import _thread
import re
import signal
import threading
import time
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info

from oracles import Plane, outputs
from samples import clusters, documents, plane, sample_for, targets_for
from widemargin import LSSVC, LSSVR, SVC, SVDD, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

every_model = pytest.mark.parametrize(
    "model",
    [
        SVC(C=30),
        SVC(C=30, probability=True),
        SVC(kernel="linear"),
        SVC(multiclass="weston_watkins"),
        SVR(),
        SVR(kernel="linear"),
        NuSVC(nu=0.7),
        NuSVR(),
        OneClassSVM(),
        SVDD(),
        LSSVR(cache_size=1),
        LinearSVC(loss="hinge"),
        LinearSVC(penalty="l1"),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(),
    ],
    ids=repr,
)


def noise(rows, classes=2):
    return clusters(rows, 10, classes, distance=0.5)


def text(rows, features, classes=2):
    X, score = documents(rows, features, words=30)
    return X, np.arange(rows) % classes if classes else score


LONG_FITS = {
    "gaussian": (SVC(C=1e4), lambda: noise(30000)),
    "pairs": (SVC(C=1e5), lambda: noise(9000, 30)),
    "joint": (SVC(C=1e4, multiclass="crammer_singer"), lambda: noise(5000, 5)),
    "least squares": (LSSVC(), lambda: noise(8000)),
    "linear kernel": (SVC(kernel="linear", C=1e4), lambda: text(20000, 8000)),
    "linear": (LinearSVR(C=1e4), lambda: text(60000, 20000, None)),
    "l1": (LinearSVC(penalty="l1", C=1e3), lambda: text(20000, 8000)),
    "crammer-singer": (
        LinearSVC(multi_class="crammer_singer", C=1e4),
        lambda: text(20000, 3000, 5),
    ),
}
PATIENCE = 2
"""Seconds allowed for stopping. One is promised, and a busy machine is given more."""


def assert_ctrl_c_stops(work, after=0.5):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job would ignore it
    before, timer = threadpool_info(), threading.Timer(after, _thread.interrupt_main)
    start = time.monotonic()
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        timer.cancel()
    assert time.monotonic() - start < after + PATIENCE
    assert threadpool_info() == before
    assert not [thread for thread in threading.enumerate() if "widemargin" in thread.name]


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG_FITS)
def test_ctrl_c_stops_a_fit_and_leaves_the_estimator_usable(name):
    model, sample = LONG_FITS[name]
    model, (X, y) = clone(model), sample()
    small = X[:200], y[:200], np.full(200, 1 / model.C)
    expected = outputs(clone(model).fit(*small), X[:200])
    assert_ctrl_c_stops(lambda: model.fit(X, y), after=1)
    assert_array_equal(outputs(model.fit(*small), X[:200]), expected)


def test_ctrl_c_stops_a_prediction():
    X, y = noise(4000)
    model = SVC().fit(X, y)
    expected, many = model.predict(X), np.tile(X.astype(np.float32), (500, 1))
    assert_ctrl_c_stops(lambda: model.predict(many), after=0.1)
    assert_array_equal(model.predict(X), expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", LONG_FITS)
def test_max_time_stops_a_long_fit(name):
    model, sample = LONG_FITS[name]
    X, y = sample()
    clone(model).set_params(C=1).fit(X[:200], y[:200])  # compiles
    start = time.monotonic()
    with pytest.warns(ConvergenceWarning, match="max_time"):
        clone(model).set_params(max_time=0.5).fit(X, y)
    assert time.monotonic() - start < 0.5 + PATIENCE


@every_model
@pytest.mark.parametrize(("limit", "value"), [("max_iter", 1), ("max_time", 1e-9)])
def test_a_limit_leaves_a_model_and_a_warning_with_its_gap(model, limit, value):
    X, y = sample_for(model, 2500)
    model = clone(model).set_params(**{limit: value}, tol=1e-9)
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always", ConvergenceWarning)
        model.fit(X, y)
    if limit == "max_time" and not seen:  # it was done before its first look at the clock
        assert model.duality_gap_.max() <= model.tol
        return
    (warning,) = seen
    assert limit in str(warning.message)
    assert warning.filename == __file__
    assert f"gap of {model.duality_gap_.max():.2g}," in str(warning.message)
    assert np.isfinite(outputs(model, X)).all()
    assert limit == "max_time" or np.max(model.n_iter_) <= value


@pytest.mark.parametrize(
    "model",
    [LinearSVC(loss="hinge"), LinearSVC(penalty="l1"), LinearSVR(), SVC(kernel="linear")],
    ids=repr,
)
@pytest.mark.parametrize(
    "sample", [lambda: plane(1500, 5), lambda: documents(1500, 150, 4)], ids=["dense", "sparse"]
)
@pytest.mark.filterwarnings("ignore:.*max_iter")
def test_the_gap_of_a_linear_fit_that_is_cut_short_bounds_its_excess(model, sample):
    X, score = sample()
    y, model = targets_for(model, score), clone(model).set_params(C=10)
    problem = Plane.of(model, X, y)
    optimum = problem.optimum()
    for steps in (1, 2, 4, 8):
        model.set_params(max_iter=steps).fit(X, y)
        assert 1 - optimum / problem.objective(model) <= model.duality_gap_[0] + 1e-6
        assert np.max(model.n_iter_) <= steps


@every_model
def test_verbose_draws_a_bar_that_only_rises_and_changes_no_bit(model, capfd):
    X, y = sample_for(model, 700)
    quiet = clone(model).fit(X, y)
    assert capfd.readouterr() == ("", "")
    loud = clone(model).set_params(verbose=True).fit(X, y)
    summary, bar = capfd.readouterr()
    shares = [int(share) for share in re.findall(r"(\d+)%", bar)]
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 100)
    assert "gap" in summary
    assert_array_equal(outputs(loud, X), outputs(quiet, X))


@pytest.mark.parametrize(
    "model",
    [
        SVC(C=30),
        SVC(multiclass="weston_watkins"),
        LSSVR(cache_size=1),
        LinearSVR(C=100),
        LinearSVC("l1"),
    ],
    ids=repr,
)
def test_the_bar_moves_during_the_fit(model, monkeypatch):
    shares = []
    monkeypatch.setattr("tqdm.tqdm.update", lambda bar, units: shares.append(units / bar.total))
    clone(model).set_params(verbose=True, tol=1e-6).fit(*sample_for(model, 2500, classes=2))
    assert any(0 < share < 0.3 for share in shares)
