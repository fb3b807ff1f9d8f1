"""svm-scale's ranges, their file, and the scaling that they define."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.formats.atomic import PathLike, replacing
from widemargin.formats.libsvm_data import LibsvmData
from widemargin.formats.text import Line, read_lines
from widemargin.runtime.arrays import Vector

BLOCK_VALUES = 2**18
"""Entries that are scaled at once. Scaling can turn every zero into an entry."""


class Span(NamedTuple):
    """The map that takes `least` to `lower` and `most` to `upper`."""

    lower: float
    upper: float
    least: Any
    most: Any

    def __call__(self, values: Vector) -> Vector:
        """In LIBSVM's order of operations, so that the same digits are printed."""
        lower, upper, least, most = self
        with np.errstate(all="ignore"):
            between = lower + (upper - lower) * (values - least) / (most - least)
        scaled = np.where(values == least, lower, np.where(values == most, upper, between))
        if not np.isfinite(scaled).all():
            value = values[~np.isfinite(scaled)][0]
            raise ValueError(f"{value:g} cannot be scaled: its range is empty, or overflows.")
        return scaled


@dataclass(frozen=True)
class Ranges:
    """The span of each feature that is not constant, and perhaps of the label."""

    features: NDArray[np.int64]
    x: Span
    y: Span | None = None

    @classmethod
    def of(cls, data: LibsvmData, lower: float, upper: float) -> Self:
        """The features' ranges, in which an entry that is left out counts as 0."""
        least, most = (end.toarray().ravel() for end in (data.X.min(axis=0), data.X.max(axis=0)))
        varies = least != most
        return cls(data.features[varies], Span(lower, upper, least[varies], most[varies]))

    def scaled(self, data: LibsvmData) -> Iterator[tuple[Vector, csr_array]]:
        """Blocks of labels and rows, with a column for each of `features`."""
        X, y = data.over(self.features), self.y(data.y) if self.y else data.y
        zero = csr_array(self.x(np.zeros(len(self.features)))[np.newaxis])
        step = BLOCK_VALUES // (zero.nnz + X.nnz // len(y) + 1) + 1
        for start in range(0, len(y), step):
            block = X[start : start + step]
            zeros = csr_array(np.ones((block.shape[0], 1))) @ zero
            zeros = zeros - zeros.multiply(block != 0)
            least, most = self.x.least[block.indices], self.x.most[block.indices]
            block.data = self.x._replace(least=least, most=most)(block.data)
            yield y[start : start + step], csr_array(block + zeros).sorted_indices()

    def write(self, path: PathLike) -> None:
        """Save the ranges as svm-scale does."""
        lines = ["y\n{:.17g} {:.17g}\n{:.17g} {:.17g}\n".format(*self.y)] if self.y else []
        lines.append(f"x\n{self.x.lower:.17g} {self.x.upper:.17g}\n")
        lines += map("{} {:.17g} {:.17g}\n".format, self.features, self.x.least, self.x.most)
        with replacing(path) as file:
            file.write("".join(lines).encode())

    @classmethod
    def read(cls, path: PathLike) -> Self:
        """Ranges that either svm-scale saved."""
        lines, y = read_lines(path), None

        def following() -> Line:
            for line in lines:
                return line
            raise ValueError(f"{path} is cut short, or is not a file that svm-scale -s saved.")

        if (line := following()).text.strip() == "y":
            y = Span(*chain(following().numbers(2), following().numbers(2)))
            line = following()
        if line.text.strip() != "x":
            raise line.error(0, "expected 'x', but found {}. Is this a file that -s saved?")
        (lower, upper), spans = following().numbers(2), dict[int, list[float]]()
        for line in lines:
            index = line.text.split()[0]
            if not (index.isascii() and index.isdigit() and len(index) < 19) or int(index) in spans:
                raise line.error(0, "{} must be a feature's index, and must come only once.")
            spans[int(index)] = line.numbers(2, skip=1)
        features = sorted(index for index, (least, most) in spans.items() if least != most)
        least, most = np.reshape([spans[index] for index in features], (-1, 2)).T
        return cls(np.array(features, np.int64), Span(lower, upper, least, most), y)
