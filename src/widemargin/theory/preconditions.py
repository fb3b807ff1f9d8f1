"""What the bounds take for granted, checked on one fitted model."""

import numpy as np

from widemargin.theory.provenance import Provenance
from widemargin.theory.sample import Machine, Sample

LARGEST_GAP = 0.01
"""The relative duality gap up to which a fit stands for the exact optimum."""

FREE_C = "nu lets the sample choose C"


class Preconditions:
    """Those that fail. Each dict maps a reason to the way to mend it."""

    def __init__(self, sample: Sample, origin: Provenance, candidates: int) -> None:
        self._sample, self._candidates, model = sample, candidates, sample.model
        self.taints = dict(origin.taints)
        """What spoils every bound from the training rows."""
        if not sample.definite:
            self.taints["the kernel is not positive definite"] = "Use a Mercer kernel."
        if len(sample.kept) < len(sample.given_weights):
            self.taints["rows without weight are left out, and may be the hard ones"] = (
                "Give every row weight, or drop those rows if they were chosen blindly."
            )

        self.unsettled: dict[str, str] = {}
        """What spoils only the bounds that rest on refitting."""
        if hasattr(model, "nu"):
            self.unsettled[FREE_C] = "Use a machine with a fixed C."
        if getattr(model, "class_weight", None) == "balanced":
            self.unsettled["the class weights were computed from these rows"] = (
                "Give class_weight as a dict."
            )
        if np.ptp(sample.weights):
            self.unsettled["the sample weights may depend on these rows"] = (
                "Fit without sample weights."
            )

        self.unfinished: dict[str, str] = {}
        """The same, where another sample might have fared better."""
        if getattr(model, "fit_status_", 0) or model.duality_gap_.max() > LARGEST_GAP:
            self.unfinished["the fit is short of its optimum"] = (
                "Fit to the end, at the default tol."
            )

    @property
    def advice(self) -> list[str]:
        """How to mend all that fails."""
        return list(dict.fromkeys((self.taints | self.unsettled | self.unfinished).values()))

    @property
    def _chosen(self) -> list[str]:
        """No share of delta pays for a choice among leave-one-out figures."""
        return ["the settings were chosen on these rows"] * (self._candidates > 1)

    @property
    def of_leave_one_out(self) -> list[str]:
        """Why the exact leave-one-out error may flatter. Each refit finds its own C from nu."""
        doubts = [*self.taints, *self.unsettled, *self.unfinished, *self._chosen]
        return [why for why in doubts if why != FREE_C]

    def mishaps(self, machines: list[Machine]) -> list[str]:
        """Why, on this sample, the support vectors alone may not reproduce the machines."""
        loose = not all(map(self._pinned, machines))
        return [*self.unfinished, *["no free support vector fixes the intercept"] * loose]

    def of_refits(self, machines: list[Machine]) -> list[str]:
        """Why a bound on the leave-one-out error may fail."""
        return [*self.taints, *self.unsettled, *self.mishaps(machines), *self._chosen]

    def _pinned(self, machine: Machine) -> bool:
        sample = self._sample
        if sample.explicit or sample.joint:  # the others penalise the intercept, or have none
            return getattr(sample.model, "multiclass", "") != "weston_watkins"
        return bool(sample.pinned(machine))
