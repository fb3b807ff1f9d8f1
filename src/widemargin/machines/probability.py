"""Probabilities: Platt's sigmoid for each pair of classes, coupled as by Wu, Lin and Weng."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from widemargin.kernels import Kernel
from widemargin.kernels.external import Precomputed
from widemargin.machines.fingerprint import row_fingerprints
from widemargin.machines.pairs import class_pairs
from widemargin.machines.training import Batch
from widemargin.runtime.arrays import Data, Flags, Indices, Matrix, Vector
from widemargin.runtime.jit import compiled, inlined
from widemargin.runtime.team import Team

FOLDS = 5
LEAST_PROBABILITY = 1e-7
"""No pair is ever surer than this, which keeps the coupling well posed."""

LEAST_SLOPE = 1e-3
"""A sigmoid never falls: a machine that looks worse than chance knows next to nothing."""


def assign_folds(kernel: Kernel, X: Data, labels: Indices, weights: Vector) -> Indices:
    """Deal each class's distinct rows out in turn.

    The order comes from the rows' contents, so neither their places nor copies of them matter.
    """
    direction = weights if isinstance(kernel, Precomputed) else None
    keys, copies = np.unique(row_fingerprints(X, direction), return_inverse=True)
    owners = np.zeros(len(keys), np.intp)
    np.maximum.at(owners, copies, labels)
    order = owners.argsort(kind="stable")
    folds = np.empty(len(keys), np.intp)
    folds[order] = (np.arange(len(keys)) - owners[order].searchsorted(owners[order])) % FOLDS
    return folds[copies]


@dataclass(frozen=True)
class Calibration:
    """For each pair of classes i < j, P(i | i or j) = 1 / (1 + exp(-slope·duel - shift))."""

    slopes: Vector
    shifts: Vector

    @classmethod
    def fit(cls, duels: Iterable[tuple[Batch, Matrix]], classes: int, team: Team) -> Self:
        """The most likely sigmoids for held-out `duels`."""
        sigmoids = np.zeros((classes * (classes - 1) // 2, 2))
        # Platt imagines one contrary row a class. Many pairs add those up, so each takes half.
        prior_rows = 1.0 if classes == 2 else 0.5

        def fit_batch(item: tuple[Batch, Matrix]) -> None:
            batch, values = item
            _fit_sigmoids(
                np.ascontiguousarray(values),
                batch.targets,
                batch.weights,
                batch.numbers,
                prior_rows,
                sigmoids,
            )

        team.map(fit_batch, list(duels))
        return cls(*sigmoids.T.copy())

    def probabilities(self, duels: Matrix, present: Flags) -> Matrix:
        """For each row, the p that minimises Σ (rⱼᵢ pᵢ - rᵢⱼ pⱼ)² over the pairs' chances r."""
        (first, second), count = class_pairs(len(present)), np.count_nonzero(present)
        real, limit = present[first] & present[second], -math.log(LEAST_PROBABILITY)
        logits = (duels.T * self.slopes + self.shifts)[:, real].clip(-limit, limit)
        wins, losses = 1 / (1 + np.exp(-logits)), 1 / (1 + np.exp(logits))
        if count == 2:
            shares = np.hstack([wins, losses])
        else:
            r, (first, second) = np.zeros((len(wins), count, count)), class_pairs(count)
            r[:, first, second], r[:, second, first] = wins, losses
            Q = 1 - r * r.transpose(0, 2, 1)  # the 1 stands in for the multiplier of Σp = 1
            np.einsum("nii->ni", Q)[:] += np.einsum("nji,nji->ni", r, r)
            shares = np.linalg.solve(Q, np.ones((len(Q), count, 1)))[..., 0].clip(
                np.finfo(float).eps
            )
        result = np.zeros((len(shares), len(present)))
        result[:, present] = shares / shares.sum(axis=1, keepdims=True)
        return result


@compiled
def _fit_sigmoids(
    values: Matrix, signs: Matrix, weights: Matrix, numbers: Indices, prior_rows: float, out: Matrix
) -> None:
    """Newton's method on the log loss, against Platt's smoothed targets."""
    for m, number in enumerate(numbers):
        sample = values[m], signs[m], weights[m]
        positive = negative = 0.0
        for t in range(values.shape[1]):
            if not math.isnan(values[m, t]):
                positive += weights[m, t] * (signs[m, t] > 0)
                negative += weights[m, t] * (signs[m, t] < 0)
        targets = (
            (positive + prior_rows) / (positive + 2 * prior_rows),
            prior_rows / (negative + 2 * prior_rows),
        )
        prior = math.log((positive + 1) / (negative + 1))
        slope, shift, best, length = 0.0, prior, np.inf, 0.0
        slope_step = shift_step = 0.0
        for _ in range(100):
            trial = slope + length * slope_step, shift + length * shift_step
            loss, ga, gb, haa, hab, hbb = _log_loss(sample, targets, trial)
            if loss >= best:
                length /= 2
            else:
                slope, shift = trial
                best, length, determinant = loss, 1.0, haa * hbb - hab * hab
                slope_step = (hab * gb - hbb * ga) / determinant
                shift_step = (hab * ga - haa * gb) / determinant
            if (
                not -length * (ga * slope_step + gb * shift_step) > 1e-9 * best and length == 1
            ) or length < 1e-6:
                break
        out[number, 0], out[number, 1] = (slope, shift) if slope > 0 else (LEAST_SLOPE, prior)


@inlined
def _log_loss(
    sample: tuple[Vector, Vector, Vector], targets: tuple[float, float], at: tuple[float, float]
) -> tuple[float, float, float, float, float, float]:
    """The loss at a slope and a shift, with its two first and three second derivatives."""
    values, signs, weights = sample
    loss = ga = gb = hab = 0.0
    haa = hbb = 1e-12
    for t in range(len(values)):
        value, weight = values[t], weights[t]
        if weight > 0 and not math.isnan(value):
            logit, target = at[0] * value + at[1], targets[0] if signs[t] > 0 else targets[1]
            odds = math.exp(-abs(logit))
            p = 1 / (1 + odds) if logit > 0 else odds / (1 + odds)
            loss += weight * (max(logit, 0) - target * logit + math.log(1 + odds))
            pull, bend = weight * (p - target), weight * p * (1 - p)
            ga, gb = ga + pull * value, gb + pull
            haa, hab, hbb = haa + bend * value * value, hab + bend * value, hbb + bend
    return loss, ga, gb, haa, hab, hbb
