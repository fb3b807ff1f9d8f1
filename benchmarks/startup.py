"""What a new process pays once: compilation the first time ever, and loading code after that."""

import os
from collections.abc import Callable
from importlib import import_module
from tempfile import TemporaryDirectory
from time import perf_counter

from scipy.sparse import csr_matrix

from .datasets import clusters
from .libraries import Library
from .meters import isolated

ROWS = 3000  # enough to leave any short cut for small problems


def startup_costs(library: Library) -> dict[str, tuple[float, float]]:
    """Seconds added to each step, with an empty and then a warm disk cache of compiled code."""
    with TemporaryDirectory() as folder:
        cold = isolated(_added_seconds, library, folder)
        warm = isolated(_added_seconds, library, folder)
    return {step: (cold[step], warm[step]) for step in cold}


def _added_seconds(library: Library, cache_folder: str) -> dict[str, float]:
    os.environ["NUMBA_CACHE_DIR"] = cache_folder  # Numba reads this when it is imported
    data = clusters(ROWS, 20)
    X, y, X_sparse = data.X_train, data.y_train, csr_matrix(data.X_train * (data.X_train > 2))

    added = {"import, after scikit-learn": _added(lambda: import_module(library.module).SVC)}
    module = import_module(library.module)
    classifier, regressor = module.SVC(**library.params), module.SVR(**library.params)
    steps: dict[str, Callable[[], object]] = {
        "first fit": lambda: classifier.fit(X, y),
        "then the first predict": lambda: classifier.predict(X),
        "then regression": lambda: regressor.fit(X, X[:, 0]).predict(X),
        "then many classes": lambda: classifier.fit(X, y + 2 * (X[:, 0] > 0)).predict(X),
        "then sparse input": lambda: classifier.fit(X_sparse, y).predict(X_sparse),
    }
    return added | {step: _added(call) for step, call in steps.items()}


def _added(call: Callable[[], object]) -> float:
    """How much longer a first call takes than a second."""
    start = perf_counter()
    call()
    middle = perf_counter()
    call()
    return max(0.0, (middle - start) - (perf_counter() - middle))
