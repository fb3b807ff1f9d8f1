"""A linear machine's problem, a point in it, and the evidence about that point."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from widemargin.gram.table import Table
from widemargin.runtime.arrays import Indices, Vector
from widemargin.runtime.jit import dot
from widemargin.solvers.dual import Dual, Status
from widemargin.solvers.optimality import duality_gap, levels_of, relative
from widemargin.solvers.variables import Variables, slopes_of


def sums_by(groups: Indices, count: int, values: Vector) -> Vector:
    """The sum of the values in each of `count` groups."""
    return np.asarray(np.bincount(groups, values, count) if count > 1 else [values.sum()], float)


class Point(NamedTuple):
    """Dual coefficients, with the primal unknowns that go with them."""

    beta: Vector
    theta: Vector
    """The weights, and then each group's bias for the centred rows."""
    total: float
    """With a penalised intercept, the Σβ that it stands for: intercept = anchor·total."""


class Evidence(NamedTuple):
    """How far a point is from optimal."""

    product: Vector
    """The centred rows times the weights."""
    levels: Vector
    violation: float
    gap: float
    balanced: bool
    """Whether the groups' sums hold."""


@dataclass(frozen=True)
class LinearSolution:
    """f(x) = ⟨weights, x⟩ - level, with a level for each group."""

    weights: Vector
    levels: Vector
    beta: Vector
    product: Vector
    """The table's rows times the weights."""
    gap: float
    steps: int
    status: Status


class Problem:
    """A dual on the rows of a table.

    Given an `anchor`, the sum of β is free, and the primal pays b²/(2·anchor) for its intercept b.
    An anchor of 0 means that there is no intercept. Without an anchor, the table has no centre.
    """

    def __init__(self, table: Table, dual: Dual, anchor: float | None) -> None:
        self.table, self.dual, self.anchor = table, dual, anchor
        self.start = v = Variables.at_start(dual)
        self.ridge = np.zeros(len(table)) if dual.ridge is None else dual.ridge
        self.sums = np.zeros(v.group_count) if dual.start is None else self.group_sums(v.beta)

    def group_sums(self, values: Vector) -> Vector:
        """The sum over each group."""
        return sums_by(self.start.groups, self.start.group_count, values)

    def residual(self, beta: Vector, theta: Vector) -> Vector:
        """What w exceeds the w of β by, then what each group's sum lacks, anchor aside."""
        made = self.table.sum(beta)
        return np.concatenate([theta[: len(made)] - made, self.sums - self.group_sums(beta)])

    def point_for(self, beta: Vector) -> Point:
        """The point whose weights and penalised intercept are those that `beta` makes."""
        total = float(beta.sum())
        weights, biases = self.table.sum(beta) + total * self.table.centre, np.zeros(len(self.sums))
        if self.anchor is not None:
            biases += self.anchor * total + dot(weights, self.table.centre)
        return Point(beta, np.concatenate([weights, biases]), total)

    def dusted(self, point: Point) -> Point:
        """A coefficient that is off its bound by a rounding would pin a level that is not fixed."""
        beta, lower, upper = point.beta, self.dual.lower, self.dual.upper
        if self.anchor is not None:
            return point
        dust = np.minimum(1e-10 * np.abs(beta).max(), 1e-7 / np.maximum(self.table.norms, 1e-100))
        return point._replace(
            beta=np.where(beta - lower < dust, lower, np.where(upper - beta < dust, upper, beta))
        )

    def evidence(self, point: Point) -> Evidence:
        """The violation and the relative gap, from products that are made afresh."""
        (beta, theta, total), dual, table = point, self.dual, self.table
        weights, levels = theta[: table.width], -theta[table.width :]
        product, residual = table.times(weights), self.residual(beta, theta)
        gradient = (
            product + dual.linear
            if dual.ridge is None
            else product + dual.linear + dual.ridge * beta
        )
        v = self.start._replace(beta=beta, gradient=gradient)
        slopes, stray, lack = slopes_of(v), residual[: table.width], residual[table.width :]
        objective = dot(beta, dual.linear + self.ridge * beta / 2) + dual.tube * np.abs(beta).sum()
        if self.anchor is None:
            levels, violation = levels_of(v, slopes), slopes.violation
            gap, balanced = abs(dot(levels, lack)), np.abs(lack).max() <= 1e-10 * np.abs(beta).sum()
        else:
            stray = stray + lack[0] * table.centre
            violation = max(levels[0] - slopes.low[0], slopes.high[0] - levels[0], 0.0)
            gap, balanced = self.anchor * (total + lack[0]) ** 2 / 2, True
            objective += self.anchor * lack[0] ** 2 / 2
        objective += dot(weights - stray, weights - stray) / 2
        gap += duality_gap(v, levels, dual.ridge) + dot(stray, stray) / 2
        return Evidence(product, levels, violation, relative(gap, objective), bool(balanced))

    def solution(
        self, point: Point, evidence: Evidence, steps: int, status: Status
    ) -> LinearSolution:
        """The point, in terms of the rows as they were before centring."""
        weights = point.theta[: self.table.width]
        levels = evidence.levels if self.anchor is None else np.array([-self.anchor * point.total])
        return LinearSolution(
            weights, levels, point.beta, evidence.product, evidence.gap, steps, status
        )
