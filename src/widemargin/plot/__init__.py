"""Pictures of models, of the theory and of results. Each takes `ax=`, and returns the axes."""

from widemargin.plot.curves import consistency, structural_risk
from widemargin.plot.models import decision_boundary, margin_distribution, regression_tube
from widemargin.plot.results import confusion_matrix, residuals, search_heatmap

__all__ = [
    "confusion_matrix",
    "consistency",
    "decision_boundary",
    "margin_distribution",
    "regression_tube",
    "residuals",
    "search_heatmap",
    "structural_risk",
]
