"""The seam behind which something else may compute the kernel values."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from widemargin.kernels.base import Kernel
from widemargin.kernels.points import Points
from widemargin.runtime.arrays import Data, Precision
from widemargin.runtime.team import Team


class Device:
    """This process's own cores. A GPU and a cluster are subclasses."""

    chunk_values = 2**18
    """Features and outputs in one chunk of a prediction: fewer calls, against staying in cache."""

    native = True
    """Whether points are just what their kernel makes, so that they can be stored and kept."""
    skips_zeros = True
    """Whether sparse rows stay sparse here."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def prepare(self, kernel: Kernel, X: Data, precision: Precision, team: Team) -> Points:
        """The rows of `X`, ready for `kernel` on this device."""
        return kernel.prepare(X, precision, team)

    @property
    def workers(self) -> int:
        """How many other processes can take whole jobs, through `farm`."""
        return 0

    def farm(
        self, build: Callable[[Team], Any], work: Callable[[Any, Any], Any], items: Sequence[Any]
    ) -> Iterator[Any]:
        """`work(state, item)` for each item. Each worker makes its `state` once, by `build`."""
        raise NotImplementedError

    def by_block(self, work: Callable[[Any], Any], X: Any) -> list[Any]:
        """`work` on each block of rows of a Dask array, done where the block is."""
        raise NotImplementedError
