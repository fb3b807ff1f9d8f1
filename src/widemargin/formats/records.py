"""The schema of kernels and fits in a model file.

Every quoted name is part of the format, and stays as it is when a class or an attribute changes.
"""

from typing import Any, NoReturn

import numpy as np
from scipy.sparse import issparse

from widemargin import kernels
from widemargin.formats.shapes import Sizes, instance, take
from widemargin.formats.values import Codec, UnstorableError, name_of
from widemargin.kernels.base import KERNEL, canonical
from widemargin.kernels.external import Function, Precomputed
from widemargin.kernels.linear import Shifted
from widemargin.machines.expansion import Expansion
from widemargin.machines.fit import Fit
from widemargin.machines.joint import CrammerSinger, WestonWatkins
from widemargin.machines.multiclass import Binary, Dag, OneVsOne, OneVsRest, Ranked, Scheme
from widemargin.machines.probability import Calibration
from widemargin.machines.training import Entries
from widemargin.runtime.parameters import FINITE, FLAG, NONE, Rule, one_of
from widemargin.solvers import Status

_STATUSES = {
    "optimal": Status.OPTIMAL,
    "step_limit": Status.STEP_LIMIT,
    "time_limit": Status.TIME_LIMIT,
    "precision": Status.PRECISION,
    "no_margin": Status.NO_MARGIN,
}


def simple(tag: str, kind: type, *names: str) -> Codec:
    """For a class that checks its own arguments, and keeps each under its name."""
    return Codec(
        tag,
        kind,
        lambda value: {name: getattr(value, name) for name in names},
        lambda fields: kind(**{name: fields[name] for name in names}),
    )


def _refuse(kernel: Any) -> NoReturn:
    raise UnstorableError(
        f"This model needs your function {name_of(getattr(kernel, 'function', kernel))} to "
        "predict, and a model file holds no code. Use a kernel from widemargin.kernels, or "
        "kernel='precomputed'."
    )


def _write_fit(fit: Fit) -> dict[str, Any]:
    expansion = fit.expansion
    return {
        "kernel": expansion.kernel,
        "vectors": expansion.vectors,
        "support": expansion.support.astype(np.int64),
        "coefficients": expansion.coefficients,
        "intercepts": expansion.intercepts,
        "precision": np.dtype(expansion.precision).name,
        "weights": expansion.weights,
        "own": expansion.own,
        "bounded": fit.bounded,
        "slack_machines": fit.slack.machines.astype(np.int64),
        "slack_rows": fit.slack.rows.astype(np.int64),
        "slack_values": fit.slack.values,
        "norms": fit.norms,
        "widths": fit.widths,
        "gaps": fit.gaps,
        "steps": fit.steps.astype(np.int64),
        "status": next(name for name, status in _STATUSES.items() if status is fit.status),
        "definite": fit.definite,
        "approximate": fit.approximate,
    }


def _read_expansion(fields: dict[str, Any], sizes: Sizes) -> Expansion:
    kernel = take(fields, "kernel", KERNEL)
    support = take(fields, "support", sizes.array(np.int64, "vectors"))
    rows = sizes.finite("vectors", "features") | sizes.sparse("vectors", "features")
    if isinstance(kernel, Precomputed):
        rows = Rule("empty", lambda value: np.shape(value) == (0, 0))
    elif kernel.takes_text:
        rows = sizes.array(object, "vectors")
    vectors = take(fields, "vectors", rows)
    if kernel.takes_text:
        kernel.check(vectors)
    if isinstance(kernel, Shifted):
        take(vars(kernel), "centre", sizes.finite("features"))
    coefficients = take(fields, "coefficients", sizes.sparse("machines", "vectors"))
    if not coefficients.has_canonical_format:
        raise ValueError("each machine's coefficients must be in the order of the vectors")
    linear = isinstance(kernel, kernels.Linear)
    return Expansion(
        kernel,
        canonical(vectors) if issparse(vectors) else vectors,
        support.astype(np.intp),
        coefficients,
        take(fields, "intercepts", sizes.finite("machines")),
        np.dtype(take(fields, "precision", one_of("float32", "float64"))).type,
        take(fields, "weights", sizes.sparse("machines", "features") if linear else NONE),
        float(take(fields, "own", FINITE)),
    )


def _read_fit(fields: dict[str, Any]) -> Fit:
    sizes = Sizes()
    expansion = _read_expansion(fields, sizes)
    if expansion.own and isinstance(expansion.kernel, Precomputed):
        raise ValueError("a precomputed kernel has no k(x, x) for new rows")
    sizes["coefficients"], each = expansion.coefficients.nnz, sizes.array(float, "machines")
    return Fit(
        expansion,
        take(fields, "bounded", sizes.array(bool, "coefficients")),
        Entries(
            take(fields, "slack_machines", sizes.indices("machines", "slacks")),
            take(fields, "slack_rows", sizes.array(np.int64, "slacks")),
            take(fields, "slack_values", sizes.array(float, "slacks")),
        ),
        take(fields, "norms", each),
        take(fields, "widths", each),
        take(fields, "gaps", each),
        take(fields, "steps", sizes.array(np.int64, "machines")),
        _STATUSES[take(fields, "status", one_of(*_STATUSES))],
        take(fields, "definite", FLAG),
        take(fields, "approximate", FLAG),
    )


def _scheme(tag: str, kind: type[Scheme]) -> Codec:
    def read(fields: dict[str, Any]) -> Scheme:
        present = take(fields, "present", Sizes().array(bool, "classes"))
        if present.sum() < 2 or (kind is Binary and len(present) > 2):
            raise ValueError(f"{tag} cannot decide among {present.sum()} classes")
        if kind is not Ranked:
            return kind(present)
        order = take(fields, "order", instance(list))
        if sorted(order) != list(range(len(present))):
            raise ValueError("its order of classes must name each once")
        return Ranked(present, np.array(order, np.intp))

    def write(scheme: Scheme) -> dict[str, Any]:
        order = {"order": scheme.order.tolist()} if isinstance(scheme, Ranked) else {}
        return {"present": scheme.present, **order}

    return Codec(tag, kind, write, read)


CODECS = [
    simple("kernel.linear", kernels.Linear),
    simple("kernel.shifted_linear", Shifted, "centre"),
    simple("kernel.polynomial", kernels.Polynomial, "degree", "gamma", "coef0"),
    simple("kernel.gaussian", kernels.Gaussian, "gamma", "sigma"),
    simple("kernel.kmod", kernels.KMOD, "gamma", "sigma"),
    simple("kernel.sigmoid", kernels.Sigmoid, "gamma", "coef0"),
    simple("kernel.laplacian", kernels.Laplacian, "gamma"),
    simple("kernel.fourier", kernels.Fourier, "order"),
    simple("kernel.bspline", kernels.BSpline, "degree"),
    simple("kernel.spectrum", kernels.Spectrum, "k"),
    simple("kernel.precomputed", Precomputed),
    simple("kernel.sum", kernels.Sum, "left", "right"),
    simple("kernel.product", kernels.Product, "left", "right"),
    simple("kernel.scaled", kernels.Scaled, "kernel", "factor"),
    simple("kernel.normalized", kernels.Normalized, "kernel"),
    simple("kernel.conformal", kernels.Conformal, "kernel", "centres", "weights", "tau"),
    Codec("kernel.function", Function, _refuse, _refuse),
    _scheme("scheme.binary", Binary),
    _scheme("scheme.ovo", OneVsOne),
    _scheme("scheme.ranked_ovo", Ranked),
    _scheme("scheme.dag", Dag),
    _scheme("scheme.ovr", OneVsRest),
    _scheme("scheme.crammer_singer", CrammerSinger),
    _scheme("scheme.weston_watkins", WestonWatkins),
    simple("calibration", Calibration, "slopes", "shifts"),
    Codec("fit", Fit, _write_fit, _read_fit),
]
