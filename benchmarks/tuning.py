"""Tuning against GridSearchCV: `python -m benchmarks.tuning [grid] [automatic]`."""

import argparse
import json
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import fmean, geometric_mean
from time import perf_counter
from typing import Any

import numpy as np
from joblib.externals.loky import get_reusable_executor
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold

from . import machine
from .datasets import Split, ranged, raw, standardised
from .meters import isolated
from .report import markdown

# Name: how to load it, and the rows that are kept.
GRID_SETS = {
    "svmguide3": (ranged, 500),
    "vehicle": (ranged, 677),
    "dna": (raw, 2000),
    "abalone": (standardised, 1500),
    "satimage": (ranged, 3000),
    "usps": (raw, 3000),
    "ijcnn1": (raw, 10_000),
}
AUTOMATIC_SETS = {
    "heart_scale": (raw, 216),
    "svmguide1": (ranged, 1500),
    "vehicle": (ranged, 677),
    "vowel": (ranged, 528),
    "segment": (ranged, 1000),
    "dna": (raw, 1000),
    "satimage": (ranged, 1500),
    "a9a": (raw, 1500),
}
CUSTOMARY = {"C": 2.0 ** np.arange(-5, 16, 2), "gamma": 2.0 ** np.arange(-15, 4, 2)}
PEERS = {"sklearn": ("sklearn.svm", 2, "float64"), "intelex": ("sklearnex.svm", 1, "float32")}


def _load(suite: str, name: str) -> tuple[Split, dict[str, Any], Any]:
    load, rows = (GRID_SETS if suite == "grid" else AUTOMATIC_SETS)[name]
    data = load(name).sample(rows)
    unit = 1 / data.X_train.var(axis=0).sum()
    grid = {"C": 2.0 ** np.arange(-3, 10, 2), "gamma": unit * 2.0 ** np.arange(-6, 5, 2)}
    if load is standardised:
        grid["C"] = grid["C"] / 16
    folds = (KFold if load is standardised else StratifiedKFold)(5, shuffle=True, random_state=0)
    return data, grid if suite == "grid" else CUSTOMARY, folds


def run(suite: str, name: str, library: str) -> tuple[float, float, float]:
    """The seconds of a search with its refit, its best score, and its score on the test rows."""
    data, grid, folds = _load(suite, name)
    kind = "SVR" if isinstance(folds, KFold) else "SVC"
    if library == "widemargin":
        lists = {"Cs": grid["C"], "gammas": grid["gamma"]} if suite == "grid" else {}
        search = getattr(import_module(library), f"{kind}CV")(cv=folds, **lists)
        search.fit(data.X_train, data.y_train)  # which compiles whatever it will need
    else:
        module, jobs, dtype = PEERS[library]
        data = data.mapped(partial(np.asarray, dtype=dtype))
        model = getattr(import_module(module), kind)(cache_size=2000)
        GridSearchCV(model, {"C": [1]}, n_jobs=jobs).fit(data.X_train[:200], data.y_train[:200])
        search = GridSearchCV(model, grid, cv=folds, n_jobs=jobs)
    start = perf_counter()
    search.fit(data.X_train, data.y_train)
    seconds = perf_counter() - start
    get_reusable_executor().shutdown()  # or this process would wait for its idle workers
    return seconds, search.best_score_, search.score(data.X_test, data.y_test)


def main() -> None:
    """Print a table for each suite."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.tuning")
    parser.add_argument("suites", nargs="*", default=["grid", "automatic"])
    parser.add_argument("--peers", type=Path, help="keep the peers' results here, and reuse them")
    arguments = parser.parse_args()
    store = arguments.peers
    kept = json.loads(store.read_text()) if store and store.exists() else {}
    print(machine.describe())
    for suite in arguments.suites:
        rows, ratios, changes = [], [], []
        for name, (_, size) in (GRID_SETS if suite == "grid" else AUTOMATIC_SETS).items():
            for peer in PEERS:
                if (key := f"{suite}/{name}/{peer}") not in kept:
                    kept[key] = isolated(run, suite, name, peer)
                    if store:
                        store.write_text(json.dumps(kept))
            peers = {peer: kept[f"{suite}/{name}/{peer}"] for peer in PEERS}
            seconds, best, test = isolated(run, suite, name, "widemargin")
            ratios.append(min(result[0] for result in peers.values()) / seconds)
            changes.append(test - peers["sklearn"][2])
            row = {"Data": name, "Rows": str(size)} | {p: f"{r[0]:.3g}" for p, r in peers.items()}
            row |= {"widemargin": f"{seconds:.3g}", "Speed-up": f"{ratios[-1]:.0f}x"}
            row["Best CV score, sklearn / ours"] = f"{peers['sklearn'][1]:.4f} / {best:.4f}"
            rows.append(
                row | {"Test score, sklearn / ours": f"{peers['sklearn'][2]:.4f} / {test:.4f}"}
            )
        print(f"\n## Tuning: {suite}, seconds\n\n{markdown(rows)}\n")
        print(
            f"Geometric mean {geometric_mean(ratios):.0f}x; mean test score {fmean(changes):+.4f}.",
            flush=True,
        )


if __name__ == "__main__":
    main()
