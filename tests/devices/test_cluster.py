"""Worker processes on loopback against the threads of one process."""

import operator
import os
import pickle
import threading
import time

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from oracles import assert_identical, outputs
from samples import clusters, sample_for
from widemargin import SVC, SVCCV, SVR, SVRCV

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


def test_a_workers_own_failure_is_not_taken_for_its_loss(client):
    from widemargin.devices.crew import Crew

    crew = Crew(client, lambda team: None)
    with pytest.raises(FileNotFoundError):
        list(crew.map(lambda _, name: os.listdir(name), ["no such folder"]))  # noqa: PTH208
    with pytest.raises(TypeError, match="pickle"):
        list(crew.map(lambda _, item: item, [threading.Lock()]))


def test_actors_that_are_lost_from_live_workers_come_back(client):
    from widemargin.devices.crew import Crew

    crew = Crew(client, lambda team: 10)
    for _ in range(2):
        assert list(crew.map(operator.add, range(9))) == list(range(10, 19))
        crew.dismiss()
        assert actors_left(client) == 0


def test_workers_keep_only_the_kernel_that_a_search_is_on(client, calls, monkeypatch):
    from widemargin.devices.cluster import Cluster

    held, leave = [], Cluster.__exit__

    def count_and_leave(cluster, *_):
        time.sleep(0.5)
        held.append(sum(client.run(lambda dask_worker: len(dask_worker.state.actors)).values()))
        leave(cluster)

    monkeypatch.setattr(Cluster, "__exit__", count_and_leave)
    search = SVCCV(Cs=[1], cv=2, refit=False, device="dask").fit(*clusters(3000))
    assert len(search.cv_results_["params"]) >= 3
    assert calls
    assert max(held) <= 2 * 2  # in two precisions on two workers


def test_a_dask_array_is_predicted_block_by_block(client):
    import dask.array

    X, y = clusters(500, classes=3)
    model = SVC(device="dask").fit(X, y)
    assert_array_equal(model.predict(dask.array.from_array(X, (70, 3))), SVC().fit(X, y).predict(X))


@pytest.mark.parametrize(
    "search",
    [
        SVCCV(gammas=[0.01, 0.1, 1]),
        SVCCV(gammas=[0.1], param_grid={"multiclass": ["ovo", "ovr", "dag"]}),
        SVRCV(gammas=[0.01, 0.1, 1], epsilons=[0.1, 0.3]),
    ],
    ids=["gammas", "words", "tubes"],
)
def test_a_search_sends_each_kernel_whole_and_once(client, calls, search):
    X, y = clusters(600, classes=3)
    here = clone(search).set_params(Cs=[1, 10], refit=False).fit(X, y)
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
