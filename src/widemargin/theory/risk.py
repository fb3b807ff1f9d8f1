"""Which bounds apply to a fitted model, and at what grade. It never overstates."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.estimators import LSSVC, LSSVR, SVC
from widemargin.estimators.inputs import check_examples
from widemargin.machines.fingerprint import row_fingerprints
from widemargin.machines.joint import Joint
from widemargin.runtime.arrays import Flags, Matrix
from widemargin.runtime.parameters import COUNT, check_values
from widemargin.runtime.team import Team
from widemargin.theory import bounds, estimates
from widemargin.theory.estimates import AtDelta
from widemargin.theory.leave_one_out import left_out_outputs
from widemargin.theory.provenance import Provenance, trace
from widemargin.theory.report import TRIVIAL, Bound, Grade, RiskReport
from widemargin.theory.sample import Machine, Sample

LEAVE_ONE_OUT_WORK = 6e6
"""Rows times support vectors up to which a report includes exact leave-one-out."""

WHOLE_REFITS = 300
"""The same limit, in support vectors, where each refit is a whole fit."""

ASSUMPTIONS = [
    "the rows are independent draws from the distribution that the model will meet;",
    "the kernel, the features and their scaling, and C were fixed before these rows were seen, "
    "or were chosen among the candidates paid for. Tuning done elsewhere is invisible here: "
    "declare it with n_candidates.",
]
TEST_ADVICE = "Pass X_test and y_test: a bound on untouched rows holds however the model was made."


def risk_report(
    model: Any,
    X: Any,
    y: Any,
    *,
    delta: float = 0.05,
    sample_weight: Any = None,
    n_candidates: int = 1,
    X_test: Any = None,
    y_test: Any = None,
) -> RiskReport:
    """Every bound and estimate that applies to a fitted model, each with its grade.

    Parameters
    ----------
    model : fitted classifier or regressor
        One of this package's, alone or inside Pipelines and searches.
    X, y, sample_weight
        What it was fitted to. Other data raise ValueError. Bounds count each row once.
    delta : float, default=0.05
        The chance that a guarantee fails.
    n_candidates : int, default=1
        How many preset settings were tried on these rows, outside `model`.
    X_test, y_test : optional
        Rows that had no part in fitting or choosing the model.

    Examples
    --------
    >>> from widemargin import SVC
    >>> X, y = [[0], [2], [3]], [-1, 1, 1]
    >>> report = risk_report(SVC(kernel="linear", C=10).fit(X, y), X, y)
    >>> report.radius, report.capacity, report["support_vectors"].shown
    (1.5, 2, '0.6667')
    """
    check_values("risk_report", delta=(delta, bounds.DELTA), n_candidates=(n_candidates, COUNT))
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test must be given together.")
    origin = trace(model)
    origin.candidates *= int(n_candidates)
    with Team(getattr(origin.model, "n_jobs", None)) as team:
        sample = Sample(
            origin.model, origin.transform(X), y, sample_weight, team, virtual=origin.virtual
        )
        assessor = _Assessor(sample, origin, delta)
        return assessor.report(
            assessor.test_set(model, X_test, y_test) if X_test is not None else None
        )


class _Ledger:
    """The bounds on one risk."""

    def __init__(self, delta: float, candidates: int) -> None:
        self._delta, self._candidates = delta, candidates
        self.bounds: dict[str, Bound] = {}
        self._guarantees: dict[str, AtDelta] = {}

    def figure(self, name: str, value: float, grade: Grade, doubts: list[str]) -> None:
        """Enter a figure. Any doubt makes it a heuristic."""
        self.bounds[name] = Bound(
            name, float(value), Grade.HEURISTIC if doubts else grade, "; ".join(doubts)
        )

    def guarantee(self, name: str, at: AtDelta, doubts: list[str], *, paying: bool = True) -> None:
        """Enter a bound that holds with some probability, and pay for the choice among candidates."""
        share = self._candidates if paying else 1
        self.figure(name, at(self._delta / share), Grade.GUARANTEE, doubts)
        if not doubts:
            self._guarantees[name] = lambda delta: at(delta / share)

    def best(self) -> Bound:
        delta = self._delta / max(len(self._guarantees), 1)
        note = (
            f"delta is split among {len(self._guarantees)} bounds"
            if len(self._guarantees) > 1
            else ""
        )
        found = (
            Bound(name, at(delta), Grade.GUARANTEE, note) for name, at in self._guarantees.items()
        )
        return min([TRIVIAL, *found], key=lambda bound: bound.value)


class _Assessor:
    def __init__(self, sample: Sample, origin: Provenance, delta: float) -> None:
        self.sample, self.origin, self.delta = sample, origin, delta
        model = self.model = sample.model
        self.joint = getattr(model, "multi_class", "ovr") != "ovr" or isinstance(
            getattr(model, "_scheme", None), Joint
        )
        self.sparse = (
            not isinstance(model, LSSVC | LSSVR) and getattr(model, "penalty", "l2") == "l2"
        )
        """Whether the support vectors alone determine the model."""
        self.definite = sample.explicit or (sample.gram.definite and model._fit.definite)
        self.taints = dict(origin.taints)
        if not self.definite:
            self.taints["the kernel is not positive definite"] = "Use a Mercer kernel."
        self.unsettled = self._unsettled()
        """What spoils only the bounds that rest on refitting."""
        self.left_out = self._left_out()

    def _unsettled(self) -> dict[str, str]:
        model, found = self.model, {}
        if hasattr(model, "nu"):
            found["nu lets the sample choose C"] = "Use a machine with a fixed C."
        if getattr(model, "class_weight", None) == "balanced":
            found["the class weights were computed from these rows"] = (
                "Give class_weight as a dict."
            )
        if np.ptp(self.sample.weights):
            found["the sample weights may depend on these rows"] = "Fit without sample weights."
        if getattr(model, "fit_status_", 0) or not model.duality_gap_.max() <= 0.01:
            found["the fit is short of its optimum"] = "Fit to the end, at the default tol."
        return found

    def _left_out(self) -> Matrix | None:
        sample, support = self.sample, int(self.support().sum())
        if self.origin.virtual or not self.definite or len(sample.kept) < 3:
            return None
        closed_form = hasattr(self.model, "loo_residuals_")
        whole = sample.explicit or self.joint or not self.sparse
        affordable = support * len(sample.kept) <= LEAVE_ONE_OUT_WORK and not (
            whole and support > WHOLE_REFITS
        )
        return left_out_outputs(sample) if closed_form or affordable else None

    def support(self, machine: Machine | None = None) -> Flags:
        """Which of a machine's rows, or of all the rows, are support vectors."""
        if machine is None:
            flags = np.zeros(len(self.sample.kept), bool)
            for each in self.sample.machines:
                flags[each.rows] |= self.support(each)
            return flags
        if machine.beta is not None:
            return np.asarray(machine.beta != 0)
        if not self.sample.classifies:
            return (
                np.abs(machine.targets - machine.outputs)
                >= self.model.epsilon - 10 * self.model.tol
            )
        return machine.margins <= 1 + 10 * float(self.model.tol)

    def _pinned(self, machine: Machine) -> bool:
        """Whether the support vectors fix the intercept, which takes one that is free."""
        if self.sample.explicit or self.joint:
            return getattr(self.model, "multiclass", "") != "weston_watkins"
        return bool(np.atleast_2d(self.model.free_support_.T)[machine.number].any())

    def _refit_doubts(self, machines: list[Machine]) -> list[str]:
        loose = (
            []
            if all(map(self._pinned, machines))
            else ["no free support vector fixes the intercept"]
        )
        return [*self.taints, *self.unsettled, *loose]

    def _by_support(
        self,
        ledger: _Ledger,
        support: Flags,
        wrong: Flags,
        left_out: Flags | None,
        machines: list[Machine],
    ) -> None:
        """The bounds that count support vectors, and the exact leave-one-out error."""
        n, doubts = len(support), self._refit_doubts(machines)
        chosen = ["the settings were chosen on these rows"] * (self.origin.candidates > 1)
        if self.sparse:
            if (wrong & ~support).any():
                doubts.append("some rows other than support vectors are errors")
            ledger.guarantee(
                "compression",
                lambda delta: bounds.compression_bound(int(support.sum()), n, delta),
                doubts,
            )
            ledger.figure("support_vectors", support.mean(), Grade.LEAVE_ONE_OUT, doubts + chosen)
        if left_out is not None:
            fixed = [why for why in (*self.taints, *self.unsettled) if not why.startswith("nu ")]
            ledger.figure("leave_one_out", left_out.mean(), Grade.LEAVE_ONE_OUT, fixed + chosen)

    def _by_margin(self, ledger: _Ledger, machine: Machine, capacity: int) -> None:
        sample, n, error = self.sample, len(machine.rows), float(np.mean(machine.margins <= 0))
        for name, at in estimates.margin_bounds(sample, machine).items():
            ledger.guarantee(name, at, list(self.taints))
        ledger.guarantee(
            "vc_margin",
            lambda delta: bounds.vc_bound(error, capacity, n, delta),
            ["h was estimated from the fit"],
        )
        d_eff = estimates.effective_dimension(sample, machine)
        ledger.guarantee(
            "d_eff",
            lambda delta: bounds.soft_margin_bound(d_eff, n, delta),
            ["its constants are unverified"],
        )

    def _by_multipliers(self, ledger: _Ledger, machine: Machine) -> None:
        sample, model, beta = self.sample, self.model, machine.beta
        if beta is None or not isinstance(model, SVC) or self.origin.virtual:
            return
        doubts = self._refit_doubts([machine]) + ["the settings were chosen on these rows"] * (
            self.origin.candidates > 1
        )
        squared = model.loss == "squared_hinge"
        if not squared and math.inf > model.C:
            # It also needs a free vector in every leave-one-out fit, which only those fits can show.
            value, exact = (
                estimates.xi_alpha(sample, machine, beta),
                ledger.bounds.get("leave_one_out"),
            )
            unproved = (
                []
                if exact and exact.value <= value
                else ["a refit may have no free support vector"]
            )
            ledger.figure("xi_alpha", value, Grade.LEAVE_ONE_OUT, doubts + unproved)
            if np.atleast_2d(model.bounded_support_.T)[machine.number].any():
                return
            doubts.append("the margin is hard on these rows, but may not be once one is left out")
        ridge = squared / (2 * model.C * sample.shares[machine.rows])
        ledger.figure(
            "radius_margin",
            estimates.radius_margin(sample, machine, beta, ridge),
            Grade.LEAVE_ONE_OUT,
            doubts,
        )
        if (span := estimates.span_estimate(sample, machine, beta, ridge)) is not None:
            ledger.figure(
                "span",
                span,
                Grade.HEURISTIC,
                ["it assumes that no refit changes the other support vectors"],
            )

    def _machine(self, machine: Machine, ledger: _Ledger) -> RiskReport:
        sample, support, wrong = self.sample, self.support(machine), machine.margins <= 0
        radius, capacity = (
            (sample.radius(machine), sample.capacity(machine)) if self.definite else (None, None)
        )
        if capacity:
            self._by_margin(ledger, machine, capacity)
        if not self.joint or len(sample.machines) == 1:
            left_out = (
                None
                if self.left_out is None
                else machine.targets * self.left_out[machine.number, machine.rows] <= 0
            )
            self._by_support(ledger, support, wrong, left_out, [machine])
            if self.definite:
                self._by_multipliers(ledger, machine)
        facts = self.delta, len(wrong), int(support.sum()), float(wrong.mean())
        margin = 2 / machine.norm if machine.norm else math.inf
        return self._close(
            RiskReport(machine.name, "the error rate", *facts, margin, radius, capacity), ledger
        )

    def _many_classes(self, ledger: _Ledger) -> RiskReport:
        sample, support = self.sample, self.support()
        parts = [self._machine(machine, self._ledger()) for machine in sample.machines]
        wrong = sample.predictions(sample.values) != sample.targets
        left_out = (
            None if self.left_out is None else sample.predictions(self.left_out) != sample.targets
        )
        if not (self.joint and sample.explicit):
            self._by_support(ledger, support, wrong, left_out, sample.machines)
        worst = max(parts, key=lambda part: part.capacity or 0)
        facts = (
            self.delta,
            len(wrong),
            int(support.sum()),
            float(wrong.mean()),
            worst.margin,
            worst.radius,
            worst.capacity,
        )
        return self._close(RiskReport("", "the error rate", *facts, machines=parts), ledger)

    def _outside(self, errors: Any) -> Flags:
        """Whether each error is beyond the tube, and beyond what the solver's tolerance blurs."""
        return np.asarray(np.abs(errors) > self._epsilon + self.model.tol)

    @property
    def _epsilon(self) -> float:
        return float(getattr(self.model, "epsilon_", getattr(self.model, "epsilon", 0.0)))

    def _regression(self, ledger: _Ledger) -> RiskReport:
        (machine,), support, epsilon = self.sample.machines, self.support(), self._epsilon
        y, outputs = machine.targets, machine.outputs
        wrong, left_out = self._outside(y - outputs), None
        statistics = {
            "mean_squared_error": bounds.empirical_risk(y, outputs, "squared"),
            "epsilon_insensitive_loss": bounds.empirical_risk(
                y, outputs, "epsilon_insensitive", epsilon=epsilon
            ),
            "epsilon": epsilon,
            "share_inside_tube": float(np.mean(~support & ~wrong)),
            "share_on_tube": float(np.mean(support & ~wrong)),
            "share_outside_tube": float(wrong.mean()),
        }
        if self.left_out is not None:
            statistics["leave_one_out_mean_squared_error"] = bounds.empirical_risk(
                y, self.left_out[0], "squared"
            )
            left_out = self._outside(y - self.left_out[0])
        if epsilon:
            self._by_support(ledger, support, wrong, left_out, [machine])
        radius = self.sample.radius(machine) if self.definite else None
        facts = (
            self.delta,
            len(y),
            int(support.sum()),
            float(wrong.mean()),
            2 / machine.norm if machine.norm else math.inf,
        )
        risk = f"the chance of an error above {epsilon:.4g}"
        return self._close(RiskReport("", risk, *facts, radius, statistics=statistics), ledger)

    def test_set(self, outer: Any, X: Any, y: Any) -> tuple[Flags, dict[str, float], list[str]]:
        """Which test rows are errors, the statistics, and any doubt that the rows are untouched."""
        predictions, y = outer.predict(X), np.asarray(y).ravel()
        if len(y) != len(predictions):
            raise ValueError(f"X_test has {len(predictions)} rows, but y_test has {len(y)}.")
        if self.sample.classifies:
            if not np.isin(y, self.model.classes_).any():
                raise ValueError("y_test has none of the model's classes.")
            wrong = predictions != y
            statistics = {"test_error": float(wrong.mean())}
        else:
            wrong = self._outside(y - predictions)
            statistics = {
                "test_mean_squared_error": bounds.empirical_risk(y, predictions, "squared")
            }
        rows = self.sample.given[0], self.origin.transform(X)
        seen, new = (
            row_fingerprints(check_examples(self.model, self.sample.kernel, part, reset=False))
            for part in rows
        )
        # Independent rows repeat the training rows about as often as those repeat each other.
        _, counts = np.unique(seen, return_counts=True)
        expected = 1 - np.sum(counts == 1) / len(seen)
        repeats = np.isin(new, seen).mean() > expected + 3 * math.sqrt(
            expected * (1 / len(new) + 1 / len(seen))
        ) + 1 / len(seen)
        return wrong, statistics, ["test rows repeat training rows"] * bool(repeats)

    def _ledger(self) -> _Ledger:
        return _Ledger(self.delta, self.origin.candidates)

    def _close(self, report: RiskReport, ledger: _Ledger) -> RiskReport:
        return replace(
            report,
            bounds=ledger.bounds,
            best_guarantee=ledger.best(),
            n_candidates=self.origin.candidates,
        )

    def report(self, test: tuple[Flags, dict[str, float], list[str]] | None) -> RiskReport:
        """The whole model's report."""
        sample, ledger, assumptions = self.sample, self._ledger(), list(ASSUMPTIONS)
        if test:
            errors, count = int(test[0].sum()), len(test[0])
            ledger.guarantee(
                "test_set",
                lambda delta: bounds.binomial_bound(errors, count, delta),
                test[2],
                paying=False,
            )
            assumptions.insert(1, "the test rows had no part in fitting or choosing the model;")
        if sample.kernel.definite is None:
            assumptions.insert(1, "your kernel is positive definite, which a sample cannot prove;")
        if not sample.classifies:
            found = self._regression(ledger)
        elif len(self.model.classes_) == 2:
            found = self._machine(sample.machines[0], ledger)
        else:
            found = self._many_classes(ledger)
        advice = list(dict.fromkeys([*self.taints.values(), *self.unsettled.values()])) + [
            TEST_ADVICE
        ] * (not test)
        statistics = found.statistics | (test[1] if test else {})
        return replace(
            found,
            subject=type(self.model).__name__,
            statistics=statistics,
            assumptions=assumptions,
            advice=advice,
        )
