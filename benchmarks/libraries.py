"""Who is timed: widemargin at its defaults, and each peer at its best."""

from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, Self

from .workloads import Workload

PEER_CACHE_MB = 4000  # large enough that no peer is slowed by its kernel cache


@dataclass(frozen=True)
class Library:
    """A module of estimators with scikit-learn's interface, and the input type it is given."""

    name: str
    module: str
    dtype: str = "float64"
    params: dict[str, Any] = field(default_factory=dict)

    def estimator(self, workload: Workload) -> Any:
        """A new, unfitted estimator."""
        module, params = import_module(self.module), workload.params | self.params
        if workload.estimator == "LinearSVC":
            params.pop("cache_size", None)
        if workload.kernel and self.module == "widemargin":
            params["kernel"] = eval(workload.kernel, dict(vars(module.kernels)))
        return getattr(module, workload.estimator)(**params)

    def offers(self, workload: Workload) -> bool:
        """Whether this peer has its own code for the workload."""
        own = self.module == "sklearn.svm" or not (
            workload.kernel or workload.estimator in ("OneClassSVM", "LinearSVC")
        )
        return own and (workload.peers is None or self.name in workload.peers)

    def using(self, **params: Any) -> Self:
        """This library with further estimator parameters."""
        return replace(self, params=self.params | params)

    def import_problem(self) -> str | None:
        """Why the library does not import, if it does not."""
        try:
            import_module(self.module)
        except ImportError as error:
            return str(error)
        return None


WIDEMARGIN = Library("widemargin", "widemargin")
SKLEARN = Library("sklearn", "sklearn.svm").using(cache_size=PEER_CACHE_MB)
PEERS = (
    SKLEARN,
    Library("intelex32", "sklearnex.svm", "float32").using(cache_size=PEER_CACHE_MB),
    Library("intelex64", "sklearnex.svm", "float64").using(cache_size=PEER_CACHE_MB),
)
