"""Ways to decide among classes with two-class machines.

Classes are numbered from 0, and `values[m, i]` is machine m's output on row i.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.gram import Gram, GramView
from widemargin.machines.training import Machine, Trainer
from widemargin.runtime.arrays import Indices, Matrix, Vector
from widemargin.runtime.jit import compiled


@dataclass(frozen=True)
class Scheme(ABC):
    """Which machines to train, and how to read them."""

    present: NDArray[np.bool_]
    """For each class, whether it has any weight. An absent class is never predicted."""

    @abstractmethod
    def contests(self, labels: Indices) -> list[tuple[int, Indices]]:
        """For each machine, its positive class and its training rows."""

    @abstractmethod
    def scores(self, values: Matrix) -> NDArray[np.float64]:
        """For each row, a score for each class."""

    def pairwise(self, values: Matrix) -> NDArray[np.float64]:
        """For each row and each pair of classes i < j, a value that is positive in favour of i."""
        scores, (first, second) = self.scores(values), np.triu_indices(len(self.present), 1)
        return scores[:, first] - scores[:, second]

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        """The predicted classes."""
        return self.scores(values).argmax(axis=1)

    def dual_coef(self, coefficients: csr_array, labels: Indices) -> Matrix:
        """The coefficients as users see them, given each support vector's class."""
        return np.asarray(coefficients.toarray())

    def fit(self, gram: Gram, labels: Indices, weights: Vector, trainer: Trainer) -> list[Machine]:
        """Train every machine."""
        contests = self.contests(labels)

        def fit_one(machine: int, view: GramView) -> Machine:
            positive, rows = contests[machine]
            signs = np.where(labels[rows] == positive, 1.0, -1.0)
            if abs(balance := signs.sum()) == len(rows):  # one side, or both, is absent
                return Machine.constant(np.sign(balance))
            return trainer(view, signs, weights[rows])

        return gram.map(fit_one, [rows for _, rows in contests])


class Binary(Scheme):
    """Two classes and one machine, which is positive in favour of the second."""

    def contests(self, labels: Indices) -> list[tuple[int, Indices]]:
        return [(1, np.arange(len(labels)))]

    def scores(self, values: Matrix) -> Vector:
        return np.asarray(values[0])

    def pairwise(self, values: Matrix) -> Vector:
        return self.scores(values)

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        return np.asarray(values[0] > 0 if break_ties else values[0] >= 0, np.intp)


class OneVsRest(Scheme):
    """One machine for each class against all the others. The largest output wins."""

    def contests(self, labels: Indices) -> list[tuple[int, Indices]]:
        rows = np.arange(len(labels))
        return [(positive, rows) for positive in range(len(self.present))]

    def scores(self, values: Matrix) -> Matrix:
        last_place = values[self.present].min(axis=0) - 1
        return np.where(self.present, values.T, last_place[:, np.newaxis])


class OneVsOne(Scheme):
    """One machine for each pair of classes i < j, positive in favour of i. Each casts a vote."""

    def contests(self, labels: Indices) -> list[tuple[int, Indices]]:
        members = [np.flatnonzero(labels == label) for label in range(len(self.present))]
        pairs = combinations(range(len(members)), 2)
        return [(i, np.concatenate([members[i], members[j]])) for i, j in pairs]

    def scores(self, values: Matrix) -> Matrix:
        """Votes, plus the summed margin squeezed into (-1/3, 1/3), so that it only breaks ties."""
        votes, margins = self._tally(values)
        return np.asarray((votes + margins / (3 * (np.abs(margins) + 1))).T)

    def pairwise(self, values: Matrix) -> Matrix:
        return values.T

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        """Tied votes go to the larger summed margin, or else, as in LIBSVM, to the first class."""
        scores = self.scores(values) if break_ties else self._tally(values)[0].T
        return scores.argmax(axis=1)

    def dual_coef(self, coefficients: csr_array, labels: Indices) -> Matrix:
        """LIBSVM's layout: each vector has one row for each class but its own."""
        first, second = np.triu_indices(len(self.present), 1)
        entries = coefficients.tocoo()
        own = labels[entries.col]
        rival = (first + second)[entries.row] - own
        table = np.zeros((len(self.present) - 1, len(labels)))
        table[rival - (rival > own), entries.col] = entries.data
        return table

    def _tally(self, values: Matrix) -> tuple[Matrix, Matrix]:
        votes, margins = np.zeros((2, len(self.present), values.shape[1]))
        _vote(values, votes, margins)
        return votes, margins


@compiled
def _vote(values: Matrix, votes: Matrix, margins: Matrix) -> None:
    machine = 0
    for i in range(len(votes)):
        for j in range(i + 1, len(votes)):
            for label, sign in (i, 1.0), (j, -1.0):
                for row in range(values.shape[1]):
                    votes[label, row] += (values[machine, row] > 0) == (sign > 0)
                    margins[label, row] += sign * values[machine, row]
            machine += 1


SCHEMES: dict[str, type[Scheme]] = {"ovo": OneVsOne, "ovr": OneVsRest}
