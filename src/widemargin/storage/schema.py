"""The schema of estimators in a model file.

Each table maps a field's name in the file, which never changes, to the attribute that holds it
now and to the rule that it must keep.
"""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from widemargin import estimators
from widemargin.estimators.virtual import ImageShift
from widemargin.formats.records import simple
from widemargin.formats.shapes import REAL, Sizes, instance, take
from widemargin.formats.values import Codec, Omitted, Spare
from widemargin.kernels.external import Precomputed
from widemargin.machines.fit import Fit
from widemargin.machines.multiclass import Binary, OneVsOne, Scheme
from widemargin.machines.probability import Calibration
from widemargin.runtime.parameters import COUNT, FINITE, FLAG, NONE, WHOLE, Rule

FITTED = Rule(
    "a fitted estimator", lambda value: isinstance(value, BaseEstimator) and _is_fitted(value)
)


class Field(NamedTuple):
    """One fitted attribute."""

    name: str
    attribute: str
    rule: Rule
    optional: bool = False
    """Whether a fitted estimator may lack it."""
    spare: bool = False
    """Whether it may hold a user's objects, which prediction does not need."""


Table = Callable[[Sizes], Iterator[Field]]


def _inputs(sizes: Sizes) -> Iterator[Field]:
    yield Field("n_features", "n_features_in_", sizes.length("features"), optional=True)
    yield Field("feature_names", "feature_names_in_", sizes.array(object, "features"), True)


def _digest(sizes: Sizes) -> Iterator[Field]:
    rule = Rule("a digest", lambda v: np.shape(v) == (2, 3) and v.dtype == float)
    yield Field("digest", "_digest", rule)
    yield Field("real_digest", "_real_digest", rule, optional=True)


def _classes(sizes: Sizes) -> Iterator[Field]:
    yield Field("classes", "classes_", sizes.array(None, "classes"))
    yield Field("class_weights", "class_weight_", sizes.finite("classes"))


def _kernel_machine(sizes: Sizes) -> Iterator[Field]:
    def is_shape(shape: Any) -> bool:
        names = ("rows", "features")[: 1 + ("features" in sizes)]
        return all(map(COUNT.accepts, shape)) and sizes.agree(names, shape)

    def suits(fit: Any) -> bool:
        if not isinstance(fit, Fit):
            return False
        expansion = fit.expansion
        if isinstance(expansion.kernel, Precomputed):
            shape = len(expansion.support), sizes["rows"]
        else:
            shape = expansion.vectors.shape
        return (
            sizes.agree(("vectors", "features")[: 1 + ("features" in sizes)], shape)
            and sizes.agree(("machines",), expansion.intercepts.shape)
            and all(
                ((rows >= 0) & (rows < sizes["rows"])).all()
                for rows in (expansion.support, fit.slack.rows)
            )
        )

    yield from _inputs(sizes)
    yield Field("training_shape", "shape_fit_", Rule("the shape of X", is_shape))
    yield Field("sparse", "_sparse", FLAG)
    yield Field("fitted_C", "_fitted_C", Rule("anything", lambda _: True), spare=True)
    yield Field("fit", "_fit", Rule("a fit with the model's rows, features and machines", suits))


def _one_machine(sizes: Sizes) -> Iterator[Field]:
    sizes["machines"] = 1
    yield from _kernel_machine(sizes)


def _regressor(sizes: Sizes) -> Iterator[Field]:
    yield from (*_one_machine(sizes), *_digest(sizes))


def _classifier(sizes: Sizes) -> Iterator[Field]:
    def suits(scheme: Any) -> bool:
        if not isinstance(scheme, Scheme):
            return False
        count = len(scheme.present)
        sizes["pairs"] = math.comb(count, 2)
        machines = sizes["pairs"] if isinstance(scheme, OneVsOne | Binary) else count
        return sizes.agree(("classes", "machines"), (count, machines))

    yield from (*_kernel_machine(sizes), *_digest(sizes), *_classes(sizes))
    yield Field("scheme", "_scheme", Rule("a scheme for the model's classes and machines", suits))
    yield Field("support_classes", "_support_labels", sizes.indices("classes", "vectors"))


def _probabilities(sizes: Sizes) -> Iterator[Field]:
    each = sizes.finite("pairs")
    rule = Rule(
        "a sigmoid for each pair of classes",
        lambda v: isinstance(v, Calibration) and each.accepts(v.slopes) and each.accepts(v.shifts),
    )
    yield Field("calibration", "_calibration", rule | NONE)


def _tube(sizes: Sizes) -> Iterator[Field]:
    yield Field("epsilon", "_epsilon", REAL)


def _ball(sizes: Sizes) -> Iterator[Field]:
    yield Field("radius", "radius_", FINITE)


def _least_squares(sizes: Sizes) -> Iterator[Field]:
    yield Field("C", "C_", FINITE)
    yield Field("Cs", "Cs_", sizes.finite("candidates"), optional=True)
    yield Field("loo_errors", "loo_errors_", sizes.array(float, "candidates"), optional=True)
    yield Field("loo_residuals", "_residuals", sizes.array(float, "machines", "rows") | NONE)


def _linear(sizes: Sizes) -> Iterator[Field]:
    yield from (*_inputs(sizes), *_digest(sizes))
    yield Field("intercepts", "intercept_", sizes.finite("machines"))
    yield Field("gaps", "duality_gap_", sizes.array(float, "solves"))
    yield Field("steps", "n_iter_", WHOLE)


def _linear_classifier(sizes: Sizes) -> Iterator[Field]:
    def suits(present: Any) -> bool:
        count = sizes["classes"]
        return (
            sizes.array(bool, "classes").accepts(present)
            and present.sum() > 1
            and sizes["machines"] == (1 if count == 2 else count)
        )

    shape = "machines", "features"
    yield from (*_linear(sizes), *_classes(sizes))
    yield Field("weights", "coef_", sizes.finite(*shape) | sizes.sparse(*shape))
    yield Field("present", "_present", Rule("a flag for each class that has a machine", suits))


def _linear_regressor(sizes: Sizes) -> Iterator[Field]:
    sizes["machines"] = 1
    yield from _linear(sizes)
    yield Field("weights", "coef_", sizes.finite("features"))


def _virtual(sizes: Sizes) -> Iterator[Field]:
    yield from _inputs(sizes)
    yield Field("classes", "classes_", sizes.array(None, "classes"))
    yield Field("n_virtual", "n_virtual_", WHOLE)
    yield Field("estimator", "estimator_", FITTED)


def _chooser(sizes: Sizes) -> Iterator[Field]:
    yield Field("estimator", "best_estimator_", FITTED)


def _search(sizes: Sizes) -> Iterator[Field]:
    yield from _chooser(sizes)
    yield Field("best_index", "best_index_", WHOLE)
    yield Field("best_params", "best_params_", instance(dict), spare=True)
    yield Field("preset_candidates", "n_preset_candidates_", WHOLE | NONE)


def _cross_validated(sizes: Sizes) -> Iterator[Field]:
    yield Field("results", "cv_results_", instance(dict), spare=True)
    yield Field("n_splits", "n_splits_", COUNT)
    yield Field("best_score", "best_score_", REAL)
    yield Field("C", "C_", REAL)


def _structural(sizes: Sizes) -> Iterator[Field]:
    yield Field("results", "results_", instance(dict), spare=True)
    yield Field("guaranteed", "guaranteed_", FLAG)


def _radius_margin(sizes: Sizes) -> Iterator[Field]:
    yield Field("C", "C_", REAL)
    yield Field("gamma", "gamma_", REAL | sizes.finite("features"))
    yield Field("criterion", "criterion_", REAL)


def _is_fitted(model: Any) -> bool:
    if hasattr(model, "__sklearn_is_fitted__"):
        return bool(model.__sklearn_is_fitted__())
    return hasattr(model, "coef_")


def _estimator(tag: str, kind: type, *tables: Table) -> Codec:
    def fields() -> list[Field]:
        sizes = Sizes()
        return [field for table in tables for field in table(sizes)]

    def write(model: Any) -> dict[str, Any]:
        params = model.get_params(deep=False)
        params.pop("device", None)  # it belongs to the machine, not to the model
        if not _is_fitted(model):  # a search's template
            return {"params": Spare(params), "fitted": None}
        fitted = {
            field.name: Spare(value) if field.spare else value
            for field in fields()
            if (value := vars(model).get(field.attribute, Omitted)) is not Omitted
        }
        return {"params": Spare(params), "fitted": fitted}

    def read(stored: dict[str, Any]) -> Any:
        params, fitted = take(stored, "params", instance(dict)), stored["fitted"]
        if "device" in params:
            raise ValueError("it names a device")
        model = kind(**params)
        if fitted is not None:
            for name in (
                {"n_jobs", "break_ties"} & params.keys() & getattr(kind, "_rules", {}).keys()
            ):
                take(params, name, model._rules[name])
            for field in fields():
                if field.name in fitted or not field.optional:
                    setattr(model, field.attribute, take(fitted, field.name, field.rule))
        return model

    return Codec(tag, kind, write, read)


CODECS = [
    _estimator("SVC", estimators.SVC, _classifier, _probabilities),
    _estimator("NuSVC", estimators.NuSVC, _classifier, _probabilities),
    _estimator("LSSVC", estimators.LSSVC, _classifier, _least_squares),
    _estimator("SVR", estimators.SVR, _regressor, _tube),
    _estimator("NuSVR", estimators.NuSVR, _regressor),
    _estimator("LSSVR", estimators.LSSVR, _regressor, _least_squares),
    _estimator("OneClassSVM", estimators.OneClassSVM, _one_machine),
    _estimator("SVDD", estimators.SVDD, _one_machine, _ball),
    _estimator("LinearSVC", estimators.LinearSVC, _linear_classifier),
    _estimator("LinearSVR", estimators.LinearSVR, _linear_regressor),
    _estimator("VirtualSVC", estimators.VirtualSVC, _virtual),
    simple("image_shift", ImageShift, "shape", "down", "right", "fill"),
]


def search_codecs() -> list[Codec]:
    """Those of the estimators that choose another. They are slow to import, and seldom needed."""
    from widemargin.selection import SVCCV, SVRCV
    from widemargin.theory import RadiusMarginSVC, StructuralRiskSearch

    return [
        _estimator("SVCCV", SVCCV, _search, _cross_validated),
        _estimator("SVRCV", SVRCV, _search, _cross_validated),
        _estimator("StructuralRiskSearch", StructuralRiskSearch, _search, _structural),
        _estimator("RadiusMarginSVC", RadiusMarginSVC, _chooser, _radius_margin),
    ]
