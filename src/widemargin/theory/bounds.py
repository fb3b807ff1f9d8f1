"""Risks, and bounds on them, as plain formulas. `risk_report` knows when each one applies.

A margin is y·f(x) for a label y of ±1. A bound holds with probability 1 - delta, and one of 1 or
more is vacuous.
"""

import bisect
import math
from typing import Any

import numpy as np
from scipy import optimize, special

from widemargin.estimators.inputs import check_weights
from widemargin.runtime.arrays import Vector
from widemargin.runtime.parameters import (
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    WHOLE,
    check_values,
    number,
    one_of,
)

DELTA = number("a number between 0 and 1", lambda value: 0 < value < 1)
AT_LEAST_ONE = number("a number of at least 1", lambda value: value >= 1)
RATE = number("a number from 0 to 1", lambda value: 0 <= value <= 1)
LOSS = one_of("zero_one", "hinge", "squared", "epsilon_insensitive")


def empirical_risk(
    y: Any, outputs: Any, loss: str = "zero_one", *, epsilon: float = 0.0, sample_weight: Any = None
) -> float:
    """The mean loss of a model's `outputs`.

    "zero_one" takes predicted labels, or two-class decision values, of which 0 is an error.
    "hinge" takes decision values, which are positive in favour of the greater label.

    >>> empirical_risk([-1, 1, 1], [-2.0, 0.5, -0.5], "hinge")
    0.6666666666666666
    """
    check_values("empirical_risk", loss=(loss, LOSS), epsilon=(epsilon, NOT_NEGATIVE))
    y, outputs = np.asarray(y), np.asarray(outputs)
    if y.ndim != 1 or y.shape != outputs.shape or not len(y):
        raise ValueError(
            f"y and outputs must be vectors of one length, not {y.shape} and {outputs.shape}."
        )
    if any(part.dtype.kind == "f" and not np.isfinite(part).all() for part in (y, outputs)):
        raise ValueError("y and outputs must not contain NaN or infinity.")
    if loss == "zero_one" and not _are_decisions(y, outputs):
        losses = y != outputs
    elif loss in ("zero_one", "hinge"):
        margins = _signs(y) * outputs
        losses = margins <= 0 if loss == "zero_one" else np.maximum(1 - margins, 0)
    else:
        errors = np.abs(y.astype(float) - outputs)
        losses = errors**2 if loss == "squared" else np.maximum(errors - epsilon, 0)
    return float(np.average(losses, weights=check_weights(sample_weight, len(y))))


def _are_decisions(y: Any, outputs: Any) -> bool:
    """Whether these are real numbers that cannot be labels of the same kind as `y`."""
    if outputs.dtype.kind != "f":
        return False
    if y.dtype.kind not in "biuf" or (outputs != np.round(outputs)).any():
        return not np.isin(outputs, y).all()
    return bool(np.isin(y, (-1, 1)).all() or (outputs.min() < 0 <= y.min()))


def _signs(y: Any) -> Vector:
    classes = np.unique(y)
    if len(classes) == 2:
        return np.where(y == classes[1], 1.0, -1.0)
    if len(classes) == 1 and classes[0] in (-1, 0, 1):
        return np.where(y == 1, 1.0, -1.0)
    raise ValueError(f"Decision values need two classes, but y has {len(classes)}.")


def vc_confidence(vc_dimension: float, n_samples: int, delta: float = 0.05) -> float:
    """√((h·(ln(2n/h) + 1) - ln(δ/4)) / n). Beyond h = 2n it stays at its vacuous value there.

    >>> round(vc_confidence(10, 1000), 6)
    0.259548
    """
    check_values(
        "vc_confidence",
        vc_dimension=(vc_dimension, AT_LEAST_ONE),
        n_samples=(n_samples, AT_LEAST_ONE),
        delta=(delta, DELTA),
    )
    h, n = min(vc_dimension, 2 * n_samples), n_samples
    return math.sqrt((h * (math.log(2 * n / h) + 1) - math.log(delta / 4)) / n)


def vc_bound(
    empirical_risk: float, vc_dimension: float, n_samples: int, delta: float = 0.05
) -> float:
    """Vapnik's bound on the 0-1 risk of every function in a class that was fixed beforehand."""
    check_values("vc_bound", empirical_risk=(empirical_risk, RATE))
    return empirical_risk + vc_confidence(vc_dimension, n_samples, delta)


def vc_sample_size(confidence: float, vc_dimension: float, delta: float = 0.05) -> int:
    """The fewest samples for which `vc_confidence` is at most `confidence`.

    >>> vc_sample_size(0.26, 10)
    996
    """
    check_values(
        "vc_sample_size",
        confidence=(confidence, POSITIVE),
        vc_dimension=(vc_dimension, AT_LEAST_ONE),
    )

    def enough(n: int) -> bool:
        return vc_confidence(vc_dimension, n, delta) <= confidence

    if not enough(2**62):
        raise ValueError(f"No feasible sample brings the confidence term down to {confidence}.")
    return 1 + bisect.bisect_left(range(1, 2**62), True, key=enough)


def binomial_bound(errors: int, n_samples: int, delta: float = 0.05) -> float:
    """The exact upper limit on a risk, from the errors on rows that had no part in the model.

    >>> round(binomial_bound(80, 2007), 6)
    0.04781
    """
    _check_count("binomial_bound", errors, n_samples, delta)
    return (
        1.0
        if errors == n_samples
        else float(special.betainccinv(errors + 1, n_samples - errors, delta))
    )


def compression_bound(n_support: int, n_samples: int, delta: float = 0.05) -> float:
    """The risk of a model that `n_support` rows reproduce, and that is right on all the others.

    >>> round(compression_bound(50, 1000), 6)
    0.194577
    """
    _check_count("compression_bound", n_support, n_samples, delta)
    n, s = n_samples, n_support
    subsets = math.lgamma(n + 1) - math.lgamma(s + 1) - math.lgamma(n - s + 1)
    return 1.0 if s == n else -math.expm1((math.log(delta / n) - subsets) / (n - s))


def _check_count(name: str, count: int, n_samples: int, delta: float) -> None:
    check_values(
        name, count=(count, WHOLE), n_samples=(n_samples, AT_LEAST_ONE), delta=(delta, DELTA)
    )
    if count > n_samples:
        raise ValueError(f"{name} was given a count of {count} among only {n_samples} rows.")


def _check_margins(margins: Any) -> Vector:
    margins = np.asarray(margins, float)
    if margins.ndim != 1 or not len(margins) or not np.isfinite(margins).all():
        raise ValueError("The margins must be a vector of finite numbers, one for each row.")
    return np.asarray(margins)


def rademacher_bound(margins: Any, norm: float, trace: float, delta: float = 0.05) -> float:
    """The best over all margin widths. `norm` is √(|w|² + b²), and `trace` is that of K.

    At the width norm/j it is the mean ramp loss + 2j·√(trace + n)/n + 3·√(ln(2j(j+1)/δ) / 2n).
    """
    check_values(
        "rademacher_bound",
        norm=(norm, NOT_NEGATIVE),
        trace=(trace, NOT_NEGATIVE),
        delta=(delta, DELTA),
    )
    margins = _check_margins(margins) / (norm or 1)
    n, best = len(margins), math.inf
    for j in np.unique(np.geomspace(1, max(n, 2), 200).round()):
        price = 2 * j * math.sqrt(trace + n) / n + 3 * math.sqrt(
            math.log(2 * j * (j + 1) / delta) / (2 * n)
        )
        if price >= best:
            break
        best = min(best, float(np.clip(1 - j * margins, 0, 1).mean() + price))
    return best


def pac_bayes_bound(normalised_margins: Any, delta: float = 0.05, mu: float | None = None) -> float:
    """Langford and Shawe-Taylor's bound, at the posterior's scale `mu`, or else at the best one.

    Each margin is divided by √((|w|² + b²)·(k(x, x) + 1)).

    >>> round(pac_bayes_bound([0.5] * 1000, mu=5), 6)
    0.079075
    """
    check_values("pac_bayes_bound", delta=(delta, DELTA), mu=(mu, POSITIVE | NONE))
    t = _check_margins(normalised_margins)

    mus = np.array([mu]) if mu else np.geomspace(0.5, 2 * math.sqrt(len(t)), 80)
    risks = np.array([special.ndtr(-each * t).mean() for each in mus])
    prices = (mus**2 / 2 + math.log((len(t) + 1) / delta)) / len(t)

    def excess(p: float, q: float, price: float) -> float:
        return float(special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p) - price)

    best = top = 1 - 1e-12
    # With the likeliest winners first, most scales are ruled out without finding their root.
    for k in np.argsort(risks + np.sqrt(2 * risks * prices) + prices):
        if (q := risks[k]) < best and excess(best, q, prices[k]) > 0:
            best = float(optimize.brentq(excess, max(q, 1e-300), best, args=(q, prices[k])))
    return 2.0 if best == top else 2 * best


def soft_margin_bound(effective_dimension: float, n_samples: int, delta: float = 0.05) -> float:
    """The bound in d_eff = 65·(R·|w| + 3·|slack|₂)². Its constants are unverified.

    >>> round(soft_margin_bound(260, 10**6), 6)
    0.212052
    """
    check_values(
        "soft_margin_bound",
        effective_dimension=(effective_dimension, POSITIVE),
        n_samples=(n_samples, AT_LEAST_ONE),
        delta=(delta, DELTA),
    )
    n = n_samples
    d = min(math.ceil(effective_dimension), 2 * n)  # which is vacuous by far
    capacity = d * math.log2(8 * math.e * n / d) * math.log2(32 * n)
    return 2 / n * (capacity + math.log2((16 + math.log2(n)) * n / delta))
