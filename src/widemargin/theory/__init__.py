"""Statistical learning theory: how well a model will generalise, and which one to choose.

Names load on first use, so that one formula does not bring in scikit-learn's searches.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from widemargin.theory.bounds import (
        binomial_bound,
        compression_bound,
        empirical_risk,
        pac_bayes_bound,
        rademacher_bound,
        soft_margin_bound,
        vc_bound,
        vc_confidence,
        vc_sample_size,
    )
    from widemargin.theory.capacity import (
        Shattering,
        count_labellings,
        enclosing_radius,
        margin_vc_dimension,
        shatters,
        vc_dimension,
    )
    from widemargin.theory.consistency import ConsistencyCurve, consistency_curve
    from widemargin.theory.leave_one_out import leave_one_out_error, leave_one_out_predictions
    from widemargin.theory.radius_margin import RadiusMarginSVC
    from widemargin.theory.report import Bound, Grade, RiskReport
    from widemargin.theory.risk import risk_report
    from widemargin.theory.structural import StructuralRiskSearch

__all__ = [
    "Bound",
    "ConsistencyCurve",
    "Grade",
    "RadiusMarginSVC",
    "RiskReport",
    "Shattering",
    "StructuralRiskSearch",
    "binomial_bound",
    "compression_bound",
    "consistency_curve",
    "count_labellings",
    "empirical_risk",
    "enclosing_radius",
    "leave_one_out_error",
    "leave_one_out_predictions",
    "margin_vc_dimension",
    "pac_bayes_bound",
    "rademacher_bound",
    "risk_report",
    "shatters",
    "soft_margin_bound",
    "vc_bound",
    "vc_confidence",
    "vc_dimension",
    "vc_sample_size",
]

_HOMES = [
    "bounds",
    "report",
    "capacity",
    "leave_one_out",
    "risk",
    "consistency",
    "radius_margin",
    "structural",
]
"""The lightest first."""


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"{__name__}.{home}"), name):
            return globals().setdefault(name, getattr(module, name))
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
