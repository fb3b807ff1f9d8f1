"""Worker processes on loopback against the threads of one process."""

import os
import pickle
import sys

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from oracles import assert_identical, outputs
from samples import clusters, sample_for
from widemargin import SVC, SVCCV, SVR

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("default")]


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize("model", [SVC(), SVR()], ids=str)
def test_every_worker_helps_and_no_bit_changes(client, model):
    X, y = sample_for(model, 6000)
    before = tasks_done(client)
    there, here = clone(model).set_params(device="dask").fit(X, y), clone(model).fit(X, y)
    assert all(count > before[worker] for worker, count in tasks_done(client).items())
    assert_identical(there, here)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(there)), X), outputs(here, X))
    held = client.run(lambda: len(sys.modules["widemargin.devices.cluster"]._states))
    assert set(held.values()) == {0}


def test_a_dask_array_is_predicted_block_by_block(client):
    import dask.array

    X, y = clusters(500, classes=3)
    model = SVC(device="dask").fit(X, y)
    assert_array_equal(model.predict(dask.array.from_array(X, (70, 3))), SVC().fit(X, y).predict(X))


def test_a_search_sends_whole_gammas(client):
    X, y = clusters(600, classes=3)
    here = SVCCV(Cs=[1, 10], gammas=[0.01, 0.1, 1], refit=False).fit(X, y)
    before = sum(tasks_done(client).values())
    there = clone(here).set_params(device="dask").fit(X, y)
    assert sum(tasks_done(client).values()) >= before + 3
    assert_allclose(there.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])


def test_a_worker_that_dies_mid_fit_changes_nothing(client, monkeypatch):
    X, y = clusters(8000)
    victim, submit, calls = min(client.nthreads()), client.submit, []

    def submit_and_kill(*args, **kwargs):
        calls.append(submit(*args, **kwargs))
        if len(calls) == 15:
            client.run(os._exit, 1, workers=[victim], on_error="ignore")
        return calls[-1]

    monkeypatch.setattr(client, "submit", submit_and_kill)
    assert_identical(SVC(device="dask").fit(X, y), SVC().fit(X, y))
    assert len(calls) > 20
    assert victim not in client.nthreads()
