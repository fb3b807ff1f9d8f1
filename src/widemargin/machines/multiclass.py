"""Ways to decide among classes with two-class machines.

Classes are numbered from 0, and `values[m, i]` is machine m's output on row i.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.gram import Gram
from widemargin.machines.pairs import GROUP_ROWS, PairBatches, class_pairs
from widemargin.machines.training import Batch, Machines, Trainer
from widemargin.runtime.arrays import Flags, Indices, Matrix, Vector
from widemargin.runtime.jit import compiled

Batches = tuple[list[Indices], Callable[[int], Batch]]
"""Each batch's rows, and a function that makes the batch from its place in that list."""

TINIEST = float(np.finfo(float).tiny)
"""An output of exactly 0 votes for the first class in scikit-learn's scores, and not in LIBSVM."""


@dataclass(frozen=True)
class Scheme(ABC):
    """Which machines to train, and how to read them."""

    present: Flags
    """For each class, whether it has any weight. An absent class is never predicted."""

    @abstractmethod
    def batches(self, labels: Indices, weights: Vector, group_rows: int = GROUP_ROWS) -> Batches:
        """Every machine that has rows on both of its sides."""

    def fit(self, gram: Gram, labels: Indices, weights: Vector, trainer: Trainer) -> list[Machines]:
        """Train the machines."""
        subsets, batch_of = self.batches(labels, weights)
        return gram.map(lambda k, view: trainer(view, batch_of(k)), subsets)

    @property
    @abstractmethod
    def constants(self) -> Vector:
        """What each machine answers if it is not trained."""

    @abstractmethod
    def scores(self, values: Matrix) -> NDArray[np.float64]:
        """For each row, a score for each class."""

    def duels(self, values: Matrix) -> Matrix:
        """For each pair of classes i < j and each row, a value that is positive in favour of i."""
        return values

    def held_out_duels(
        self, fitted: Sequence[Machines], labels: Indices
    ) -> Iterator[tuple[Batch, Matrix]]:
        """Batches of class pairs, each with the values of `duels` on rows that were held out."""
        return ((m.batch, m.held_out) for m in fitted if m.held_out is not None)

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        """The predicted classes."""
        return np.asarray(self.scores(values).argmax(axis=1))

    def dual_coef(self, coefficients: csr_array, labels: Indices) -> Matrix:
        """The coefficients as users see them, given each support vector's class."""
        return np.asarray(coefficients.toarray())


class Binary(Scheme):
    """Two classes and one machine, which is positive in favour of the second."""

    def batches(self, labels: Indices, weights: Vector, group_rows: int = GROUP_ROWS) -> Batches:
        return [np.arange(len(labels))], lambda _: Batch.on_all_rows(2.0 * labels - 1, weights)

    @property
    def constants(self) -> Vector:
        return np.zeros(1)

    def scores(self, values: Matrix) -> Vector:
        return np.asarray(values[0])

    def duels(self, values: Matrix) -> Matrix:
        return -values

    def held_out_duels(
        self, fitted: Sequence[Machines], labels: Indices
    ) -> Iterator[tuple[Batch, Matrix]]:
        for batch, values in super().held_out_duels(fitted, labels):
            yield batch._replace(targets=-batch.targets), -values

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        return np.asarray(values[0] > 0 if break_ties else values[0] >= 0, np.intp)


class OneVsRest(Scheme):
    """One machine for each class against all the others. The largest output wins."""

    def batches(self, labels: Indices, weights: Vector, group_rows: int = GROUP_ROWS) -> Batches:
        classes, rows = self.present.nonzero()[0], np.arange(len(labels))
        parts = np.array_split(classes, 1 if len(rows) <= 2 * group_rows else len(classes))
        return [rows] * len(parts), lambda k: self.batch(parts[k], labels, weights)

    @staticmethod
    def batch(classes: Indices, labels: Indices, weights: Vector) -> Batch:
        """The machines for some of the classes."""
        return Batch.on_all_rows(np.where(labels == classes[:, None], 1.0, -1.0), weights, classes)

    @property
    def constants(self) -> Vector:
        return np.full(len(self.present), -1.0)

    def scores(self, values: Matrix) -> Matrix:
        last_place = values[self.present].min(axis=0) - 1
        return np.where(self.present, values.T, last_place[:, np.newaxis])

    def duels(self, values: Matrix) -> Matrix:
        scores, (first, second) = self.scores(values).T, class_pairs(len(self.present))
        return scores[first] - scores[second]

    def held_out_duels(
        self, fitted: Sequence[Machines], labels: Indices
    ) -> Iterator[tuple[Batch, Matrix]]:
        count = len(self.present)
        scores, (first, second) = np.zeros((count, len(labels))), class_pairs(count)
        for batch, values in super().held_out_duels(fitted, labels):
            scores[batch.numbers] = values
        batches = PairBatches(labels, fitted[0].batch.weights[0], count)
        for k, rows in enumerate(batches.subsets):
            batch = batches[k]
            pair, columns = batch.numbers[:, None], rows[batch.members]
            yield batch, scores[first[pair], columns] - scores[second[pair], columns]


class OneVsOne(Scheme):
    """One machine for each pair of classes i < j, positive in favour of i. Each casts a vote."""

    def batches(self, labels: Indices, weights: Vector, group_rows: int = GROUP_ROWS) -> Batches:
        pairs = PairBatches(labels, weights, len(self.present), group_rows)
        return pairs.subsets, pairs.__getitem__

    @property
    def constants(self) -> Vector:
        first, second = class_pairs(len(self.present))
        return np.asarray(1.0 * self.present[first] - self.present[second])

    def scores(self, values: Matrix) -> Matrix:
        """Votes, plus the summed margin squeezed into (-1/3, 1/3), so that it only breaks ties."""
        votes, margins = self._tally(values, -TINIEST)
        return np.asarray((votes + margins / (3 * (np.abs(margins) + 1))).T)

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        """Tied votes go to the larger summed margin, or else, as in LIBSVM, to the first class."""
        scores = self.scores(values) if break_ties else self._tally(values, 0.0)[0].T
        return np.asarray(scores.argmax(axis=1))

    def dual_coef(self, coefficients: csr_array, labels: Indices) -> Matrix:
        """LIBSVM's layout: each vector has one row for each class but its own."""
        first, second = class_pairs(len(self.present))
        entries = coefficients.tocoo()
        own = labels[entries.col]
        rival = (first + second)[entries.row] - own
        table = np.zeros((len(self.present) - 1, len(labels)))
        table[rival - (rival > own), entries.col] = entries.data
        return table

    def _tally(self, values: Matrix, threshold: float) -> tuple[Matrix, Matrix]:
        votes, margins = np.zeros((2, len(self.present), values.shape[1]))
        _vote(values, threshold, votes, margins)
        return votes, margins


@compiled
def _vote(values: Matrix, threshold: float, votes: Matrix, margins: Matrix) -> None:
    machine = 0
    for i in range(len(votes)):
        for j in range(i + 1, len(votes)):
            for label, sign in (i, 1.0), (j, -1.0):
                for row in range(values.shape[1]):
                    votes[label, row] += (values[machine, row] > threshold) == (sign > 0)
                    margins[label, row] += sign * values[machine, row]
            machine += 1


@dataclass(frozen=True)
class Ranked(OneVsOne):
    """Tied votes go to whichever class is first in `order`, as a LIBSVM model file lists them."""

    order: Indices

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        if break_ties:
            return super().winners(values, break_ties)
        return np.asarray(self.order[self._tally(values, 0.0)[0][self.order].argmax(axis=0)])


class Dag(OneVsOne):
    """The same machines. The first and the last class left meet, and the loser drops out."""

    def scores(self, values: Matrix) -> Matrix:
        """The number of rounds that each class survives."""
        count, n = len(self.present), values.shape[1]
        machine = np.zeros((count, count), np.intp)
        machine[class_pairs(count)] = np.arange(len(values))
        rounds, rows = np.full((n, count), count - 1.0), np.arange(n)
        first, last = np.zeros(n, np.intp), np.full(n, count - 1)
        for survived in range(count - 1):
            first_wins = values[machine[first, last], rows] > 0
            rounds[rows, np.where(first_wins, last, first)] = survived
            first, last = first + ~first_wins, last - first_wins
        return rounds

    def winners(self, values: Matrix, break_ties: bool) -> Indices:
        return np.asarray(self.scores(values).argmax(axis=1))
