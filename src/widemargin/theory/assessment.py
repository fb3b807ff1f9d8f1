"""Which bounds from the training rows apply to each kind of model."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from widemargin.estimators import SVC
from widemargin.runtime.arrays import Flags, Matrix
from widemargin.theory import bounds, estimates
from widemargin.theory.leave_one_out import left_out_outputs
from widemargin.theory.ledger import Ledger
from widemargin.theory.preconditions import Preconditions
from widemargin.theory.report import Grade, RiskReport
from widemargin.theory.sample import Machine, Sample

LEAVE_ONE_OUT_WORK = 6e6
"""Rows times support vectors up to which a report includes exact leave-one-out."""

WHOLE_REFITS = 300
"""The same limit, in support vectors, where each refit is a whole fit."""


class Assessment:
    """Fills ledgers, and makes a report of each. Only a `full` one has the costly estimates."""

    def __init__(self, sample: Sample, failed: Preconditions, *, full: bool = True) -> None:
        self.sample, self.failed, self.model = sample, failed, sample.model
        self.full, self.left_out = full, self._left_out() if full else None

    def report(self, ledger: Ledger) -> RiskReport:
        """That of the whole model."""
        if not self.sample.classifies:
            return self._regression(ledger)
        if len(self.model.classes_) == 2:
            return self._machine(ledger, self.sample.machines[0])
        return self._many_classes(ledger)

    def _left_out(self) -> Matrix | None:
        sample, support = self.sample, int(self.sample.support().sum())
        if sample.virtual or sample.approximate or not sample.definite or len(sample.kept) < 3:
            return None
        whole = sample.explicit or sample.joint or not sample.compresses
        affordable = support * len(sample.kept) <= LEAVE_ONE_OUT_WORK and not (
            whole and support > WHOLE_REFITS
        )
        closed_form = hasattr(self.model, "loo_residuals_")
        return left_out_outputs(sample) if closed_form or affordable else None

    def _machine(self, ledger: Ledger, machine: Machine) -> RiskReport:
        sample, geometry = self.sample, self._geometry(machine)
        support, wrong = sample.support(machine), machine.margins <= 0
        if sample.definite:
            geometry["capacity"] = sample.capacity(machine)
            self._by_margin(ledger, machine, geometry["capacity"])
        if not sample.joint or len(sample.machines) == 1:
            self._by_support(ledger, support, wrong, [machine])
            if self.left_out is not None:
                outputs = self.left_out[machine.number, machine.rows]
                self._exact(ledger, machine.targets * outputs <= 0)
            if self.full and sample.definite and not (sample.virtual or sample.approximate):
                self._by_multipliers(ledger, machine)
        return replace(_close(ledger, support, wrong), subject=machine.name, **geometry)

    def _many_classes(self, ledger: Ledger) -> RiskReport:
        sample, support = self.sample, self.sample.support()
        parts = [
            replace(
                self._machine(Ledger(ledger.delta, ledger.candidates), machine),
                risk="this machine's error rate on the classes that it separates",
            )
            for machine in sample.machines
        ]
        wrong = sample.predictions(sample.values) != sample.targets
        if not (sample.joint and sample.explicit):  # which keeps no record of its support vectors
            self._by_support(ledger, support, wrong, sample.machines)
        if self.left_out is not None:
            self._exact(ledger, sample.predictions(self.left_out) != sample.targets)
        worst = max(parts, key=lambda part: part.capacity or 0)
        geometry = {name: getattr(worst, name) for name in ("margin", "radius", "capacity")}
        return replace(_close(ledger, support, wrong), machines=parts, **geometry)

    def _regression(self, ledger: Ledger) -> RiskReport:
        sample, epsilon = self.sample, self.sample.epsilon
        (machine,), support = sample.machines, sample.support()
        y, outputs = machine.targets, machine.outputs
        # The solver leaves the rows that are on the tube a little to either side of it.
        edge = epsilon + self.model.tol * min(np.ptp(y), 1)
        wrong = np.abs(y - outputs) > edge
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
        if epsilon:
            self._by_support(ledger, support, wrong, [machine])
        if self.left_out is not None:
            errors = np.abs(y - self.left_out[0])
            statistics["leave_one_out_mean_squared_error"] = float(np.mean(errors**2))
            if epsilon:
                self._exact(ledger, errors > np.where(support, epsilon, edge))
        return replace(
            _close(ledger, support, wrong),
            risk=f"the chance of an error above epsilon ({epsilon:.6g})",
            statistics=statistics,
            **self._geometry(machine),
        )

    def _geometry(self, machine: Machine) -> dict[str, Any]:
        if not self.sample.definite:
            return {}
        margin = 2 / machine.norm if machine.norm else math.inf
        return {"margin": margin, "radius": self.sample.radius(machine)}

    def _exact(self, ledger: Ledger, wrong: Flags) -> None:
        doubts = self.failed.of_leave_one_out
        ledger.figure("leave_one_out", wrong.mean(), Grade.LEAVE_ONE_OUT, doubts)

    def _by_support(
        self, ledger: Ledger, support: Flags, wrong: Flags, machines: list[Machine]
    ) -> None:
        if self.sample.approximate or not self.sample.compresses:
            return
        failed, count = self.failed, int(support.sum())
        strays = ["some rows other than support vectors are errors"] * bool(wrong[~support].any())
        ledger.guarantee(
            "compression",
            lambda delta: bounds.compression_bound(count, len(support), delta),
            [*failed.taints, *failed.unsettled],
            failed.mishaps(machines) + strays,
        )
        doubts = failed.of_refits(machines) + strays
        ledger.figure("support_vectors", support.mean(), Grade.LEAVE_ONE_OUT, doubts)

    def _by_margin(self, ledger: Ledger, machine: Machine, capacity: int) -> None:
        sample, n, error = self.sample, len(machine.rows), float(np.mean(machine.margins <= 0))
        for name, at in estimates.margin_bounds(sample, machine).items():
            ledger.guarantee(name, at, list(self.failed.taints))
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

    def _by_multipliers(self, ledger: Ledger, machine: Machine) -> None:
        sample, model, beta = self.sample, self.model, machine.beta
        if beta is None or not isinstance(model, SVC):
            return
        doubts, squared = self.failed.of_refits([machine]), model.loss == "squared_hinge"
        if not squared and math.inf > model.C:
            # It needs a free vector in every refit too, so it counts only if they bear it out.
            value = estimates.xi_alpha(sample, machine, beta)
            exact = ledger.bounds.get("leave_one_out")
            unproved = exact is None or exact.value > value
            unsure = ["a refit may have no free support vector"] * unproved
            ledger.figure("xi_alpha", value, Grade.LEAVE_ONE_OUT, doubts + unsure)
            if np.atleast_2d(model.bounded_support_.T)[machine.number].any():
                return
            doubts.append("the margin is hard on these rows, but may not be once one is left out")
        ridge = squared / (2 * model.C * sample.shares[machine.rows])
        value = estimates.radius_margin(sample, machine, beta, ridge)
        ledger.figure("radius_margin", value, Grade.LEAVE_ONE_OUT, doubts)
        if (span := estimates.span_estimate(sample, machine, beta, ridge)) is not None:
            assumed = ["it assumes that no refit changes the other support vectors"]
            ledger.figure("span", span, Grade.HEURISTIC, assumed)


def _close(ledger: Ledger, support: Flags, wrong: Flags) -> RiskReport:
    return RiskReport(
        subject="",
        risk="the error rate",
        delta=ledger.delta,
        n_samples=len(wrong),
        n_support=int(support.sum()),
        training_error=float(wrong.mean()),
        bounds=ledger.bounds,
        best_guarantee=ledger.best(),
        n_candidates=ledger.candidates,
    )
