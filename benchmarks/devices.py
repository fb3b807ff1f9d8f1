"""Threads, a GPU and a cluster on large fits: `python -m benchmarks.devices [names] --on ...`."""

import argparse
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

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
    "clusters": (partial(clusters, 500_000, 20, noise=0.25), {"C": 1, "gamma": 0.05}),
    "wide": (partial(clusters, 100_000, 500, noise=0.05), {"C": 1, "gamma": 0.002}),
}


def _count_traffic(client: Any, traffic: list[int]) -> None:
    """Record the bytes that each task of a kernel product takes there and brings back."""
    submit = client.submit

    def counting(function: Any, *args: Any, **kwargs: Any) -> Any:
        if type(args[-1]).__name__ == "_Parcel":
            *_, columns = arrays = list(args[-1])
            count = np.unpackbits(columns).sum() if columns.dtype == np.uint8 else len(columns)
            traffic.append(sum(array.nbytes for array in arrays) + 8 * int(count))
        return submit(function, *args, **kwargs)

    client.submit = counting


def _placement(place: str, stack: ExitStack, traffic: list[int]) -> dict[str, Any]:
    if place.isdigit():
        return {"n_jobs": int(place)}
    if place == "dask":
        from distributed import Client

        client = Client(threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        _count_traffic(stack.enter_context(client), traffic)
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
                    widemargin.SVC(**params, **_placement(place, stack, traffic)),
                    data.sample(12_000),
                )
                model.fit(few.X_train, few.y_train).predict(few.X_train)
                traffic.clear()
                fit, _ = best_time(partial(model.fit, data.X_train, data.y_train))
                predict, score = best_time(partial(model.score, data.X_test, data.y_test))
            times = {
                "Fit, s": f"{fit:.3g}",
                "Predict, s": f"{predict:.3g}",
                "Score": f"{score:.4f}",
            }
            if traffic:
                times |= {"Tasks": str(len(traffic)), "MB moved": f"{sum(traffic) / 2**20:.0f}"}
            rows.append(
                {"Workload": name, "On": place, **times, "Gap": f"{model.duality_gap_.max():.0e}"}
            )
    print(machine.describe(), markdown(rows), sep="\n\n")


if __name__ == "__main__":
    main()
