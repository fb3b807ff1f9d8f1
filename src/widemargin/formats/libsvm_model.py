"""LIBSVM's model: what its file holds, as an Expansion."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.formats.libsvm_data import LibsvmData
from widemargin.kernels import Gaussian, Kernel, Linear, Polynomial, Sigmoid
from widemargin.kernels.external import Precomputed
from widemargin.machines.expansion import Expansion
from widemargin.machines.pairs import class_pairs
from widemargin.machines.probability import Calibration
from widemargin.runtime.arrays import Indices, Vector

SVM_TYPES = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
CLASSIFIERS = SVM_TYPES[:2]

KERNEL_TYPES: dict[str, tuple[type[Kernel], tuple[str, ...]]] = {
    "linear": (Linear, ()),
    "polynomial": (Polynomial, ("degree", "gamma", "coef0")),
    "rbf": (Gaussian, ("gamma",)),
    "sigmoid": (Sigmoid, ("gamma", "coef0")),
    "precomputed": (Precomputed, ()),
}
"""Each with its parameters. Both lists are in the order of svm-train's numbers."""

LARGEST_INTEGER = 2**31 - 1
"""LIBSVM keeps labels and indices in C ints."""


@dataclass(frozen=True)
class LibsvmModel:
    """A classifier has a machine for each pair i < j of its `labels`, positive in favour of i."""

    svm_type: str
    expansion: Expansion
    features: NDArray[np.int64]
    """The index of each column, in rising order. For a precomputed kernel, a sample number."""
    labels: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    owners: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    """For each support vector, its class's place among the labels."""
    calibration: Calibration | None = None
    noise: float | None = None
    """The scale of a regression's Laplace noise."""
    marks: Vector | None = None
    """The outputs at which a one-class model's probability steps up."""

    @property
    def has_probabilities(self) -> bool:
        """Whether it was trained with -b 1."""
        return any(part is not None for part in (self.calibration, self.noise, self.marks))

    def over(self, features: NDArray[np.int64]) -> Self:
        """The same model, for rows with these columns, among which are all its own."""
        old = self.expansion

        def spread(table: csr_array) -> csr_array:
            return LibsvmData(csr_array(table), np.empty(0), self.features).over(features)

        if isinstance(old.kernel, Precomputed):
            new = replace(old, support=features.searchsorted(self.features[old.support]))
        else:
            weights = None if old.weights is None else spread(old.weights)
            new = replace(old, vectors=spread(old.vectors), weights=weights)
        return replace(self, expansion=new, features=features)

    def reordered(self, order: Indices) -> Self:
        """The same classifier with `labels[order]`, and its vectors grouped in that order."""
        count, old = len(self.labels), self.expansion
        first, second = (order[side] for side in class_pairs(len(order)))
        machines, signs = pair_numbers(count)[first, second], np.sign(second - first) * 1.0
        places = np.zeros(count, np.intp)
        places[order] = np.arange(len(order))
        grouped = places[self.owners].argsort(kind="stable")

        def turned(table: csr_array) -> csr_array:
            return csr_array(table[machines].multiply(signs[:, np.newaxis])).sorted_indices()

        expansion = replace(
            old,
            vectors=old.vectors if isinstance(old.kernel, Precomputed) else old.vectors[grouped],
            support=old.support[grouped],
            coefficients=turned(old.coefficients[:, grouped]),
            intercepts=old.intercepts[machines] * signs,
            weights=None if old.weights is None else turned(old.weights),
        )
        calibration = self.calibration and Calibration(
            self.calibration.slopes[machines], self.calibration.shifts[machines] * signs
        )
        return replace(
            self,
            expansion=expansion,
            labels=self.labels[order],
            owners=places[self.owners][grouped],
            calibration=calibration,
        )


def kernel_type(kernel: Kernel) -> tuple[str, dict[str, Any]]:
    """LIBSVM's name for one of its kernels, and the parameters."""
    name = next(name for name, (kind, _) in KERNEL_TYPES.items() if type(kernel) is kind)
    return name, {parameter: getattr(kernel, parameter) for parameter in KERNEL_TYPES[name][1]}


def pair_numbers(count: int) -> Indices:
    """A symmetric table of the machine for each two classes."""
    numbers = np.zeros((count, count), np.intp)
    numbers[class_pairs(count)] = np.arange(count * (count - 1) // 2)
    return numbers + numbers.T


def whole_labels(labels: NDArray[np.generic], way_out: str) -> NDArray[np.int64]:
    """Class labels as the integers that a model file needs. None is ever rounded."""
    for label in np.unique(labels).tolist():
        if not (
            isinstance(label, int | float) and label % 1 == 0 and abs(label) <= LARGEST_INTEGER
        ):
            raise ValueError(
                f"A LIBSVM model's class labels are whole numbers up to {LARGEST_INTEGER:,}, "
                f"which {label!r} is not. {way_out}"
            )
    return labels.astype(np.int64)
