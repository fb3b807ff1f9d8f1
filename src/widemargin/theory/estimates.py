"""The figures that one two-class machine yields. `assessment` grades them."""

import math

import numpy as np

from widemargin.runtime.arrays import Matrix, Vector
from widemargin.theory import bounds
from widemargin.theory.capacity import smallest_ball
from widemargin.theory.ledger import AtDelta
from widemargin.theory.sample import Machine, Sample

MOST_SPANNED, MOST_SCANNED = 3000, 10_000
"""Support vectors whose matrix is inverted, and rows whose least kernel value is looked for."""


def margin_bounds(sample: Sample, machine: Machine) -> dict[str, AtDelta]:
    """The bounds that hold for every function of the kernel at once."""
    margins, diagonal = machine.margins, sample.diagonal[machine.rows]
    n, norm = len(margins), math.hypot(machine.norm, machine.intercept)
    normalised = margins / ((norm or 1) * np.sqrt(diagonal + 1))
    found: dict[str, AtDelta] = {}
    if sample.dimension < math.inf:
        error = float(np.mean(margins <= 0))
        found["vc"] = lambda delta: bounds.vc_bound(error, sample.dimension + 1, n, delta)
    found["rademacher"] = lambda delta: bounds.rademacher_bound(
        margins, norm, diagonal.sum(), delta
    )
    found["pac_bayes"] = lambda delta: bounds.pac_bayes_bound(normalised, delta)
    return found


def effective_dimension(sample: Sample, machine: Machine) -> float:
    """d_eff, with the intercept as the weight of one more feature."""
    reach = math.sqrt(sample.diagonal[machine.rows].max() + 1) * math.hypot(
        machine.norm, machine.intercept
    )
    slack = float(np.linalg.norm(np.maximum(1 - machine.margins, 0)))
    return 65 * (max(reach, 1) + 3 * slack) ** 2


def xi_alpha(sample: Sample, machine: Machine, beta: Vector) -> float:
    """Joachims's share of rows with 2·α·(max K - min K) + slack ≥ 1."""
    view, top = sample.raw_gram.view().subset(machine.rows), sample.diagonal[machine.rows].max()
    everyone, least = np.arange(len(beta)), -top
    if len(beta) <= MOST_SCANNED:
        least = min(
            view.rectangle(part, everyone).min()
            for part in np.array_split(everyone, len(beta) // 256 + 1)
        )
    return float(
        np.mean(2 * np.abs(beta) * (top - least) + np.maximum(1 - machine.margins, 0) >= 1)
    )


def radius_margin(sample: Sample, machine: Machine, beta: Vector, ridge: Vector) -> float:
    """4·R²·|w|² / n, both under K + diag(ridge)."""
    square, _ = smallest_ball(sample.gram.view().subset(machine.rows), ridge)
    return float(4 * square * (machine.norm**2 + (ridge * beta**2).sum()) / len(beta))


def bordered(K: Matrix) -> Matrix:
    """[[K, 1], [1ᵀ, 0]]."""
    M = np.pad(K, (0, 1), constant_values=1)
    M[-1, -1] = 0
    return M


def span_estimate(sample: Sample, machine: Machine, beta: Vector, ridge: Vector) -> float | None:
    """The share of rows with α·span² ≥ 1, or None if there are too many support vectors."""
    support = beta.nonzero()[0]
    if not 1 < len(support) <= MOST_SPANNED:
        return None
    view = sample.gram.view().subset(machine.rows)
    view.refine()
    K = view.rectangle(support, support)
    K += np.diag(ridge[support] + 1e-12 * K.diagonal().max())  # equal vectors have a span of 0
    spans = 1 / np.linalg.inv(bordered(K)).diagonal()[:-1]
    return float(np.sum(np.abs(beta[support]) * spans >= 1 - 1e-9) / len(beta))
