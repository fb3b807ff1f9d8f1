"""A fitted model beside its training data, taken apart into machines."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from widemargin.estimators import LSSVC, LSSVR, VirtualSVC
from widemargin.estimators.classifier import KernelClassifier
from widemargin.estimators.delegation import Chooser
from widemargin.estimators.inputs import check_examples, check_labels, check_targets, check_weights
from widemargin.estimators.linear import LinearEstimator
from widemargin.estimators.named_kernels import takes_gamma
from widemargin.estimators.regression import KernelRegressor
from widemargin.gram import Gram
from widemargin.gram.matrix import PROBE_NOISE
from widemargin.kernels import Kernel, Linear
from widemargin.kernels.linear import recentred
from widemargin.kernels.mercer import MOST_ROWS, examine
from widemargin.machines.fingerprint import digest, first_difference
from widemargin.machines.joint import Joint
from widemargin.machines.multiclass import OneVsOne
from widemargin.machines.pairs import class_pairs
from widemargin.runtime.arrays import Flags, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.theory.capacity import feature_dimension, margin_vc_dimension, smallest_ball

SUPPORTED = KernelClassifier | KernelRegressor | LinearEstimator

DUST = 1e-12
"""The relative distance from a bound within which a coefficient is free only by rounding."""

ON_MARGIN = 10
"""Without dual coefficients, rows within this many tolerances of the margin count as support."""


@dataclass(frozen=True)
class Machine:
    """One function f, on the sample's `rows` that it was trained on."""

    number: int
    name: str
    rows: Indices
    targets: Vector
    """±1 for a classifier."""
    outputs: Vector
    beta: Vector | None
    """The dual coefficients, which a model on explicit weights does not keep."""
    intercept: float
    norm: float

    @property
    def margins(self) -> Vector:
        """y·f(x)."""
        return self.targets * self.outputs


class Sample:
    """The rows that had weight in a fit. Other data raise ValueError.

    If the model had `virtual` rows, these are the real ones, which came first.
    """

    def __init__(
        self, model: Any, X: Any, y: Any, sample_weight: Any, team: Team, *, virtual: bool = False
    ) -> None:
        check_supported(model)
        self.model, self.team, self.classifies = model, team, is_classifier(model)
        self.explicit, self.virtual = isinstance(model, LinearEstimator), virtual
        self.joint = getattr(model, "multi_class", "ovr") != "ovr" or isinstance(
            getattr(model, "_scheme", None), Joint
        )
        """Whether the machines were trained as one problem."""
        self.approximate = getattr(model, "n_landmarks", None) is not None
        self.compresses = (
            not isinstance(model, LSSVC | LSSVR) and getattr(model, "penalty", "l2") == "l2"
        )
        """Whether the support vectors alone can determine the model."""
        if not self.explicit:
            _check_unchanged(model)
        self.kernel: Kernel = Linear() if self.explicit else model.kernel_
        given, X = X, check_examples(model, self.kernel, X, reset=False)
        weights = check_weights(sample_weight, X.shape[0])
        if self.classifies:
            classes, targets = check_labels(model, y, len(weights))
            if not np.array_equal(classes, model.classes_):
                raise ValueError("These are not the model's training data: y has other classes.")
        else:
            targets = check_targets(model, y, len(weights))  # type: ignore[assignment]
        if name := first_difference(
            model._real_digest if virtual else model._digest, digest(X, targets, weights)
        ):
            raise ValueError(
                f"These are not the model's training data: {name} differs from that of the fit."
            )
        self.given, self.given_weights = (given, y), weights
        shares = weights * model.class_weight_[targets] if self.classifies else weights
        self.kept = kept = shares.nonzero()[0]
        self.values: Matrix = model._machine_outputs(given)[:, kept]
        """Each machine's output on each row."""
        self.X = X[np.ix_(kept, kept)] if getattr(model, "_precomputed", False) else X[kept]
        self.targets: Any = targets[kept]
        self.weights, self.shares = weights[kept], shares[kept]
        self._radii: dict[bytes, float] = {}

    @functools.cached_property
    def gram(self) -> Gram:
        """The Gram matrix, up to a move of the origin."""
        return self._gram(recentred(self.kernel, self.X))

    @functools.cached_property
    def raw_gram(self) -> Gram:
        """The Gram matrix itself."""
        return self.gram if self.gram.kernel is self.kernel else self._gram(self.kernel)

    def _gram(self, kernel: Kernel) -> Gram:
        return Gram(kernel, self.X, self.team, getattr(self.model, "cache_size", None))

    @functools.cached_property
    def definite(self) -> bool:
        """False if the kernel is shown to be indefinite. A fit tests fewer rows than this does."""
        if self.kernel.definite is not None or not self.gram.definite:
            return bool(self.kernel.definite)
        view, n = self.gram.view(), len(self.kept)
        view.refine()
        rows = np.linspace(0, n - 1, min(n, MOST_ROWS)).astype(np.intp)
        return bool(examine(view.rectangle(rows, rows), PROBE_NOISE))

    @property
    def epsilon(self) -> float:
        """The half-width of a regression's tube."""
        return epsilon_of(self.model)

    @functools.cached_property
    def diagonal(self) -> Vector:
        """k(x, x) for each row."""
        return self.raw_gram.points(np.float64).diagonal

    @functools.cached_property
    def machines(self) -> list[Machine]:
        """The machines that were trained."""
        return [self._machine(*contest) for contest in self._contests()]

    def _contests(self) -> list[tuple[int, str, Indices, Vector]]:
        labels, everyone = self.targets, np.arange(len(self.kept))
        if not self.classifies:
            return [(0, "regression", everyone, labels)]
        names, present = (
            self.model.classes_,
            np.bincount(labels, minlength=len(self.model.classes_)) > 0,
        )
        if len(names) == 2:
            return [(0, f"{names[1]} against {names[0]}", everyone, 2.0 * labels - 1)]
        if self.explicit or not isinstance(self.model._scheme, OneVsOne):
            return [
                (i, f"{names[i]} against the rest", everyone, 2.0 * (labels == i) - 1)
                for i in present.nonzero()[0].tolist()
            ]
        contests = []
        for number, (i, j) in enumerate(zip(*class_pairs(len(names)), strict=True)):
            if present[i] and present[j]:
                rows = ((labels == i) | (labels == j)).nonzero()[0]
                contests.append(
                    (number, f"{names[i]} against {names[j]}", rows, 2.0 * (labels[rows] == i) - 1)
                )
        return contests

    def _machine(self, number: int, name: str, rows: Indices, targets: Vector) -> Machine:
        model, beta = self.model, None
        if self.explicit:
            weights = model.coef_ if model.coef_.ndim == 1 else model.coef_[[number]]
            norm = math.sqrt((weights @ weights.T).sum())
        else:
            expansion, norm = model._fit.expansion, float(model._fit.norms[number])
            line = expansion.coefficients[[number]]
            beta = np.zeros(model.shape_fit_[0])  # which counts any virtual rows
            beta[expansion.support[line.indices]] = line.data
            beta = beta[self.kept[rows]]
        return Machine(
            number,
            name,
            rows,
            targets,
            self.values[number, rows],
            beta,
            float(model.intercept_[number]),
            norm,
        )

    def support(self, machine: Machine | None = None) -> Flags:
        """Which of a machine's rows, or of all the rows, are support vectors."""
        if machine is None:
            flags = np.zeros(len(self.kept), bool)
            for each in self.machines:
                flags[each.rows] |= self.support(each)
            return flags
        if machine.beta is not None:
            return np.asarray(machine.beta != 0)
        blur = ON_MARGIN * float(self.model.tol)
        if self.classifies:
            return machine.margins <= 1 + blur
        return np.abs(machine.targets - machine.outputs) >= self.epsilon - blur

    def pinned(self, machine: Machine, beta: Matrix | None = None) -> Flags:
        """Whether a free vector fixes the intercept, in the fit or in each row of refits."""
        sizes = np.abs(np.asarray(machine.beta if beta is None else beta))
        dust, shares = DUST * sizes.max(axis=-1, keepdims=True), self.shares[machine.rows]
        if hasattr(self.model, "C"):
            squared = getattr(self.model, "loss", "squared").startswith("squared")
            costs = shares * (np.inf if squared and not hasattr(self.model, "nu") else self.model.C)
        else:  # ν sets the scale, and bounds the largest coefficient
            costs = shares * (sizes / shares).max(axis=-1, keepdims=True)
        return np.asarray(((sizes > dust) & (sizes < costs - dust)).any(axis=-1))

    def radius(self, machine: Machine) -> float:
        """That of the smallest ball around the machine's rows."""
        if (key := machine.rows.tobytes()) not in self._radii:
            self._radii[key] = math.sqrt(smallest_ball(self.gram.view().subset(machine.rows))[0])
        return self._radii[key]

    @property
    def dimension(self) -> float:
        """That of the feature space."""
        return feature_dimension(self.kernel, getattr(self.model, "n_features_in_", 0))

    def capacity(self, machine: Machine, norm: float | None = None) -> int:
        """The margin bound on the VC dimension, at the fitted |w| unless a `norm` limits it."""
        return margin_vc_dimension(
            self.radius(machine), machine.norm if norm is None else norm, self.dimension
        )

    def predictions(self, values: Matrix) -> Any:
        """The class numbers, or the targets, that these outputs of the machines stand for."""
        if not self.classifies:
            return values[0]
        if self.explicit:
            values = np.where(
                self.model._present[: len(values), None] | (len(values) == 1), values, -np.inf
            )
            return values.argmax(axis=0) if len(values) > 1 else 1 * (values[0] > 0)
        return self.model._scheme.winners(
            np.ascontiguousarray(values), getattr(self.model, "break_ties", True)
        )


def check_supported(model: Any) -> None:
    """Raise unless the model is a single classifier or regressor of this package."""
    name = type(model).__name__
    if isinstance(model, Chooser | VirtualSVC):
        inner = "estimator" if isinstance(model, VirtualSVC) else "best_estimator_"
        raise TypeError(
            f"{name} makes several fits, and every row has a part in the last. Pass its `{inner}` "
            "for that one machine, or use scikit-learn's cross_val_score for the whole."
        )
    if not isinstance(model, SUPPORTED):
        raise TypeError(f"Expected a widemargin classifier or regressor, not {name}.")


def epsilon_of(model: Any) -> float:
    """The half-width of a fitted regression's tube, which a ν machine finds for itself."""
    return float(getattr(model, "epsilon_", getattr(model, "epsilon", 0.0)))


def _check_unchanged(model: Any) -> None:
    """The bounds and the refits read the parameters, so those must be the ones of the fit."""
    fitted = {"C": model._fitted_C}
    if takes_gamma(model.kernel) and not isinstance(model.gamma, str):
        fitted["gamma"] = model.kernel_.gamma
    for name, value in fitted.items():
        if (now := getattr(model, name, None)) != value:
            raise ValueError(f"{name} is {now}, but was {value} in the fit. Fit the model again.")
