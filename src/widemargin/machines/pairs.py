"""Class pairs, sorted into batches that share a block of the Gram matrix."""

import functools
import math
from itertools import combinations_with_replacement

import numpy as np

from widemargin.machines.training import Batch
from widemargin.runtime.arrays import Indices, Vector

GROUP_ROWS = 256
"""Small classes are grouped up to this many rows: fewer calls, against kernel values wasted."""

MANY_CLASSES, WIDE_GROUP_ROWS, WIDE_GROUP_CLASSES = 5, 768, 12
"""Among many classes the calls weigh more, so groups grow. The last limit bounds their pairs."""


@functools.lru_cache(maxsize=8)
def class_pairs(count: int) -> tuple[Indices, Indices]:
    """The classes i < j of each pair, in the order (0, 1), (0, 2), ..., (1, 2), ..."""
    first, second = np.triu_indices(count, 1)
    return first, second


class PairBatches:
    """One batch for the pairs within each group of classes, and one for those between two groups.

    A class without rows is in no pair.
    """

    def __init__(
        self, labels: Indices, weights: Vector, count: int, group_rows: int = GROUP_ROWS
    ) -> None:
        self._weights, self._count = weights, count
        self._sizes = np.bincount(labels, minlength=count)
        members = np.split(labels.argsort(kind="stable"), self._sizes.cumsum()[:-1])
        groups: list[list[int]] = []
        filled, wide = math.inf, WIDE_GROUP_ROWS * (count >= MANY_CLASSES)
        for label in self._sizes.nonzero()[0].tolist():
            filled += len(members[label])
            if filled > group_rows and (filled > wide or len(groups[-1]) >= WIDE_GROUP_CLASSES):
                groups.append([])
                filled = len(members[label])
            groups[-1].append(label)
        meetings = combinations_with_replacement(groups, 2)
        self._meetings = [(a, [] if a is b else b) for a, b in meetings if a is not b or len(a) > 1]
        self.subsets = [np.concatenate([members[c] for c in a + b]) for a, b in self._meetings]
        """Each batch's rows, class by class."""

    def __getitem__(self, index: int) -> Batch:
        a, b = self._meetings[index]
        classes = np.array(a + b)
        i, j = np.divmod(np.arange(len(a) * len(b)), len(b)) if b else class_pairs(len(a))
        j = j + len(a) if b else j
        sizes = self._sizes[classes, np.newaxis]
        starts, ends = sizes.cumsum()[:, np.newaxis] - sizes, sizes[i] + sizes[j]
        place = np.arange(ends.max())
        in_first, real = place < sizes[i], place < ends
        members = np.where(real, place + np.where(in_first, starts[i], starts[j] - sizes[i]), -1)
        weights = self._weights[self.subsets[index]][members] * real
        i, j = classes[i], classes[j]
        numbers = i * (2 * self._count - i - 3) // 2 + j - 1
        return Batch(numbers, members, np.where(in_first, 1.0, -1.0), weights)
