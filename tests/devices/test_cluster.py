"""Worker processes on loopback against the threads of one process."""

import os
import pickle
import time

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


@pytest.fixture
def calls(client, monkeypatch):
    """The address of each call to a worker, as it is made."""
    from distributed import Actor

    addresses, lookup = [], Actor.__getattr__

    def record(actor, name):
        if name == "call":
            addresses.append(actor._address)
        return lookup(actor, name)

    monkeypatch.setattr(Actor, "__getattr__", record)
    return addresses


def actors_left(client):
    """How many the workers hold, once Dask has had time to free them."""
    for _ in range(100):
        count = sum(client.run(lambda dask_worker: len(dask_worker.state.actors)).values())
        if not count:
            break
        time.sleep(0.05)
    return count


@pytest.mark.parametrize("model", [SVC(), SVR()], ids=str)
def test_every_worker_helps_and_no_bit_changes(client, calls, model):
    X, y = sample_for(model, 11_000)
    there, here = clone(model).set_params(device="dask").fit(X, y), clone(model).fit(X, y)
    assert set(calls) == set(client.nthreads())
    assert_identical(there, here)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(there)), X), outputs(here, X))
    assert actors_left(client) == 0


def test_class_pairs_in_several_threads_share_the_workers(client, calls):
    X, y = clusters(9000, classes=3)
    assert_identical(SVC(device="dask", n_jobs=3).fit(X, y), SVC().fit(X, y))
    assert set(calls) == set(client.nthreads())


def test_an_error_on_a_worker_reaches_the_caller(client):
    model = SVC(kernel="poly", device="dask").fit(*clusters())
    with pytest.raises(ValueError, match="overflows"):
        model.predict(1e200 * clusters()[0])


def test_a_dask_array_is_predicted_block_by_block(client):
    import dask.array

    X, y = clusters(500, classes=3)
    model = SVC(device="dask").fit(X, y)
    assert_array_equal(model.predict(dask.array.from_array(X, (70, 3))), SVC().fit(X, y).predict(X))


def test_a_search_sends_whole_gammas(client, calls):
    X, y = clusters(600, classes=3)
    here = SVCCV(Cs=[1, 10], gammas=[0.01, 0.1, 1], refit=False).fit(X, y)
    there = clone(here).set_params(device="dask").fit(X, y)
    assert len(calls) == 3
    assert_allclose(there.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])


@pytest.mark.parametrize("moment", [1, 16])
def test_a_worker_that_dies_mid_fit_changes_nothing(client, calls, monkeypatch, moment):
    from distributed import Actor

    X, y = clusters(8000)
    client.wait_for_workers(2)  # its nanny replaces a worker that dies
    victim, lookup = min(client.nthreads()), Actor.__getattr__

    def look_up_and_kill(actor, name):
        found = lookup(actor, name)
        if len(calls) == moment and name == "call":
            client.run(os._exit, 1, workers=[victim], on_error="ignore")
        return found

    monkeypatch.setattr(Actor, "__getattr__", look_up_and_kill)
    assert_identical(SVC(device="dask").fit(X, y), SVC().fit(X, y))
    assert len(calls) > moment + 4
    assert victim not in client.nthreads()
