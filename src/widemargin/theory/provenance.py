"""What the wrappers around a model say about how it came from the data."""

from dataclasses import dataclass, field
from typing import Any

from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from widemargin.estimators import VirtualSVC


@dataclass
class Provenance:
    """The innermost model, and every way in which the sample shaped it beyond its fit."""

    model: Any
    candidates: int = 1
    """The preset settings among which the sample chose."""
    taints: dict[str, str] = field(default_factory=dict)
    """Why no bound from the training rows holds, and how to mend that."""
    virtual: bool = False
    transformers: list[Any] = field(default_factory=list)

    def transform(self, X: Any) -> Any:
        """Rows as the innermost model sees them."""
        for step in self.transformers:
            X = step.transform(X)
        return X


def trace(model: Any) -> Provenance:
    """Unwrap Pipelines, searches and virtual examples."""
    found = Provenance(model)
    while True:
        check_is_fitted(model)
        if isinstance(model, Pipeline):
            steps = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
            found.transformers += steps
            for step in steps:
                if get_tags(step).requires_fit and not isinstance(step, PolynomialFeatures):
                    why = f"{type(step).__name__} was fitted to these rows"
                    found.taints[why] = "Fit the preparation on other rows, or fix it in advance."
            model = model.steps[-1][1]
        elif isinstance(model, VirtualSVC):
            found.virtual, model = True, model.estimator_
            found.taints["virtual examples are not independent rows"] = (
                "Fit without virtual examples."
            )
        elif hasattr(model, "best_estimator_"):
            if isinstance(model, GridSearchCV | RandomizedSearchCV):
                found.candidates *= len(model.cv_results_["params"])
            elif count := getattr(model, "n_preset_candidates_", None):
                found.candidates *= count
            else:
                why = f"{type(model).__name__} drew its settings from these rows"
                found.taints[why] = "Search a grid that is fixed in advance."
            model = model.best_estimator_
        else:
            break
    found.model = model
    if getattr(model, "kernel", None) in ("rbf", "poly", "sigmoid") and model.gamma == "scale":
        found.taints['gamma="scale" was computed from these rows'] = (
            "Give gamma as a number chosen in advance."
        )
    if hasattr(model, "kernel_") and model.kernel_.learnt:
        found.taints["the kernel was made from data"] = "Use a kernel that is fixed in advance."
    if getattr(model, "probability", False):
        why = "predict follows probabilities, not the machines' signs"
        found.taints[why] = "Fit with probability=False."
    return found
