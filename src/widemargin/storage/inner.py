"""The estimator that answers for a search or a wrapper."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from widemargin.estimators.delegation import innermost


def predictor(model: Any) -> Any:
    """The fitted estimator whose predictions are `model`'s."""
    if hasattr(model, "to_state"):
        raise ValueError(
            "This model prepares its columns, which only widemargin's own files can express. "
            "Export its `estimator`, which takes prepared rows."
        )
    check_is_fitted(model)
    return innermost(model)
