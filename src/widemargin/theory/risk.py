"""The risk report: every bound that applies to a fitted model. It never overstates."""

from dataclasses import replace
from typing import Any

from widemargin.runtime.parameters import COUNT, check_values
from widemargin.runtime.team import Team
from widemargin.theory import bounds
from widemargin.theory.assessment import Assessment
from widemargin.theory.held_out import enter_test_set
from widemargin.theory.ledger import Ledger
from widemargin.theory.preconditions import Preconditions
from widemargin.theory.provenance import trace
from widemargin.theory.report import TRIVIAL, Bound, RiskReport
from widemargin.theory.sample import Sample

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
    origin, tested = trace(model, X), X_test is not None
    ledger, statistics = Ledger(float(delta), origin.candidates * int(n_candidates)), {}
    with Team(getattr(origin.model, "n_jobs", None)) as team:
        sample = Sample(origin.model, origin.rows, y, sample_weight, team, virtual=origin.virtual)
        failed = Preconditions(sample, origin, ledger.candidates)
        if tested:
            predictions = model.predict(X_test)
            statistics = enter_test_set(ledger, sample, origin, predictions, X_test, y_test)
        found = Assessment(sample, failed).report(ledger)
    assumptions = _assumptions(sample, tested)
    return replace(
        found,
        subject=type(origin.model).__name__,
        statistics=found.statistics | statistics,
        assumptions=assumptions,
        advice=failed.advice + [TEST_ADVICE] * (not tested),
        machines=[
            replace(part, assumptions=assumptions, advice=failed.advice) for part in found.machines
        ],
    )


def best_guarantee(model: Any, X: Any, y: Any, delta: float) -> Bound:
    """That of `risk_report`, without the refits that only its other figures need."""
    if (origin := trace(model, X)).taints:
        return TRIVIAL
    ledger = Ledger(float(delta), origin.candidates)
    with Team(getattr(origin.model, "n_jobs", None)) as team:
        sample = Sample(origin.model, origin.rows, y, None, team)
        failed = Preconditions(sample, origin, ledger.candidates)
        return Assessment(sample, failed, full=False).report(ledger).best_guarantee


def _assumptions(sample: Sample, tested: bool) -> list[str]:
    """What no code can check."""
    needed = {
        "the rows are independent draws from the distribution that the model will meet;": True,
        "the test rows had no part in fitting or choosing the model;": tested,
        "your kernel is positive definite, which a sample cannot prove;": (
            sample.kernel.definite is None
        ),
        "where support vectors are counted, the fit is as good as the exact optimum;": (
            sample.compresses
        ),
        "each machine's guarantee is read alone: they do not all hold at once at this delta;": (
            len(sample.machines) > 1
        ),
        "the kernel, the features and their scaling, and C were fixed before these rows were "
        "seen, or were chosen among the candidates paid for. Tuning done elsewhere is invisible "
        "here: declare it with n_candidates.": True,
    }
    return [words for words, applies in needed.items() if applies]
