"""Fits share a process, or a machine, without disturbing each other."""

import gc
import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from joblib import Parallel, delayed, parallel_config
from numpy.testing import assert_array_equal
from sklearn.base import clone
from threadpoolctl import threadpool_info

from oracles import gram, outputs
from samples import sample_for
from widemargin import LSSVR, SVC, SVR, LinearSVC, LinearSVR, NuSVC, OneClassSVM

MODELS = [
    SVC(probability=True),
    SVC(kernel="linear"),
    SVR(),
    NuSVC(nu=0.7),
    OneClassSVM(),
    LSSVR(),
    LinearSVC(loss="hinge"),
    LinearSVC(penalty="l1"),
    LinearSVC(multi_class="crammer_singer", C=0.01),
    LinearSVR(),
]


def learn(model, **settings):
    X, y = sample_for(model, 1200, features=30)
    return outputs(clone(model).set_params(**settings).fit(X, y), X)


@pytest.fixture(scope="module")
def serial():
    return [learn(model, n_jobs=1) for model in MODELS]


def assert_all_equal(found, expected):
    for model, one, other in zip(MODELS, found, expected, strict=True):
        assert_array_equal(one, other, err_msg=repr(model))


def test_fits_from_several_threads_equal_the_serial_fits(serial):
    before = threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        assert_all_equal(pool.map(lambda model: learn(model, n_jobs=3), MODELS), serial)
    assert threadpool_info() == before
    assert not [thread for thread in threading.enumerate() if "widemargin" in thread.name]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_child_that_is_forked_during_a_fit_can_fit(serial):
    inside, forked = threading.Event(), threading.Event()

    def waiting(A, B):
        inside.set()
        forked.wait(30)
        return gram(A, B)

    with ThreadPoolExecutor(1) as threads:
        parent = threads.submit(LSSVR(kernel=waiting).fit, *sample_for(LSSVR))
        assert inside.wait(30)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            forked.set()
            parent.result()
            X_y = [sample_for(model, 1200, features=30) for model in MODELS]
            fits = [
                pool.apply_async(clone(m).fit, data) for m, data in zip(MODELS, X_y, strict=True)
            ]
            found = [outputs(fit.get(30), X) for fit, (X, _) in zip(fits, X_y, strict=True)]
    assert_all_equal(found, serial)


def test_a_joblib_worker_keeps_to_its_share_of_the_cores():
    def fit_and_name_the_threads(X, y):
        names = set()
        threading.settrace(lambda *_: names.add(threading.current_thread().name))
        return SVC().fit(X, y).decision_function(X), [
            name for name in names if "widemargin" in name
        ]

    X, y = sample_for(SVC, 2000)
    with parallel_config("loky", inner_max_num_threads=1):
        ((scores, threads),) = Parallel(2)([delayed(fit_and_name_the_threads)(X, y)])
    assert not threads
    assert_array_equal(scores, SVC().fit(X, y).decision_function(X))


@pytest.mark.parametrize("model", [SVC(), LinearSVC()], ids=repr)
def test_memory_stays_flat_over_a_thousand_fits(model):
    X, y = sample_for(model, 60, classes=2)

    def resident_after(fits):
        for _ in range(fits):
            clone(model).fit(X, y).predict(X)
        gc.collect()
        return psutil.Process().memory_info().rss

    before = resident_after(50)
    assert resident_after(1000) - before < 2**20
