"""Threads, a GPU and a cluster on large fits: `python -m benchmarks.devices [names] --on ...`."""

import argparse
from contextlib import ExitStack, nullcontext
from functools import partial
from itertools import chain
from typing import Any
from unittest.mock import patch

import widemargin

from . import machine
from .datasets import clusters, pixels
from .meters import best_time
from .report import markdown

WORKLOADS = {
    "mnist": (partial(pixels, "mnist", 60_000), {"C": 10, "gamma": 0.02}),
    "mnist-parity": (
        lambda: pixels("mnist", 60_000).relabelled(lambda y: y % 2),
        {"C": 10, "gamma": 0.02},
    ),
    "clusters": (partial(clusters, 350_000, 20, noise=0.25), {"C": 1, "gamma": 0.05}),
    "wide": (partial(clusters, 100_000, 500, noise=0.05), {"C": 1, "gamma": 0.002}),
}


def _counting(traffic: list[int]) -> Any:
    """Record the bytes that each round of calls takes to the workers and brings back."""
    from widemargin.devices.crew import Crew

    original = Crew.map

    def counting(crew: Crew, work: Any, items: Any) -> Any:
        results = list(original(crew, work, items))
        traffic.append(sum(array.nbytes for array in chain(*items, results)))
        return iter(results)

    return patch.object(Crew, "map", counting)


def _placement(place: str, stack: ExitStack) -> dict[str, Any]:
    if place.isdigit():
        return {"n_jobs": int(place)}
    if place == "dask":
        from distributed import Client

        stack.enter_context(Client(threads_per_worker=1, host="127.0.0.1", dashboard_address=None))
    return {"device": place}


def main() -> None:
    """Print a line for each workload and place."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.devices")
    parser.add_argument("names", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--on", nargs="+", default=["2"], help="counts of threads, cuda or dask")
    arguments, rows = parser.parse_args(), []
    for name in arguments.names:
        load, params = WORKLOADS[name]
        data = load()
        for place in arguments.on:
            traffic: list[int] = []
            with ExitStack() as stack:
                model, few = (
                    widemargin.SVC(**params, **_placement(place, stack)),
                    data.sample(12_000),
                )
                model.fit(few.X_train, few.y_train).predict(few.X_train)
                with _counting(traffic) if place == "dask" else nullcontext():
                    fit, _ = best_time(partial(model.fit, data.X_train, data.y_train))
                predict, score = best_time(partial(model.score, data.X_test, data.y_test))
            times = {
                "Fit, s": f"{fit:.3g}",
                "Predict, s": f"{predict:.3g}",
                "Score": f"{score:.4f}",
            }
            if traffic:
                times |= {"Rounds": str(len(traffic)), "MB moved": f"{sum(traffic) / 2**20:.0f}"}
            rows.append(
                {"Workload": name, "On": place, **times, "Gap": f"{model.duality_gap_.max():.0e}"}
            )
    print(machine.describe(), markdown(rows), sep="\n\n")


if __name__ == "__main__":
    main()
