"""The formulas, against worked numbers and their definitions."""

import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from widemargin import theory

WORKED = [
    (theory.vc_confidence, (10, 1000), 0.259548),
    (theory.vc_bound, (0.3, 2, 1000, 0.05 / 3), 0.445932),
    (theory.vc_bound, (0.1, 10, 1000, 0.05 / 3), 0.361656),
    (theory.vc_bound, (0.05, 50, 1000, 0.05 / 3), 0.539821),
    (theory.soft_margin_bound, (260, 10**6), 0.212052),
    (theory.binomial_bound, (0, 100), 0.029513),
    (theory.binomial_bound, (80, 2007), 0.047810),
    (theory.binomial_bound, (7, 7), 1),
    (theory.compression_bound, (50, 1000), 0.194577),
    (theory.compression_bound, (7, 7), 1),
    (theory.pac_bayes_bound, ([0.5] * 1000, 0.05, 5), 0.079075),
    # At the width 1/5 the ramp loss is 0.05, and no other width does better.
    (theory.rademacher_bound, ([0.2] * 9500 + [-1] * 500, 1, 10_000), 0.247906),
]


@pytest.mark.parametrize(("formula", "arguments", "expected"), WORKED)
def test_the_worked_numbers(formula, arguments, expected):
    assert formula(*arguments) == pytest.approx(expected, abs=1e-6)


def test_twenty_rows_for_each_unit_of_capacity_leave_a_wide_bound():
    assert theory.vc_confidence(10**6, 20 * 10**6) == pytest.approx(0.4842, abs=1e-4)


def test_d_eff_is_vacuous_below_about_35400_rows():
    assert theory.soft_margin_bound(65, 35_300) > 1 > theory.soft_margin_bound(65, 35_500)


@pytest.mark.parametrize("h", [101, 200, 10**4, 10**400, math.inf], ids=lambda h: str(h)[:6])
def test_more_capacity_than_rows_is_vacuous(h):
    assert theory.vc_bound(0, h, 100) > 1


@pytest.mark.parametrize(("wanted", "h"), [(0.5, 1), (0.1, 10), (0.01, 300)])
def test_the_sample_size_is_the_least_that_suffices(wanted, h):
    n = theory.vc_sample_size(wanted, h)
    assert theory.vc_confidence(h, n) <= wanted < theory.vc_confidence(h, n - 1)


def test_at_the_binomial_bound_so_few_errors_have_the_chance_delta():
    assert stats.binom.cdf(13, 90, theory.binomial_bound(13, 90, 0.01)) == pytest.approx(0.01)


def test_pac_bayes_finds_a_good_scale():
    t = np.random.default_rng(0).normal(0.4, 0.2, 1000)
    by_hand = min(theory.pac_bayes_bound(t, mu=mu) for mu in np.arange(1, 30, 0.1))
    assert theory.pac_bayes_bound(t) == pytest.approx(by_hand, rel=0.01)


def test_empirical_risks_match_scikit_learn():
    rng = np.random.default_rng(0)
    y, f, weights = rng.choice(["a", "b"], 50), rng.normal(size=50), rng.random(50)
    labels, target = np.where(f > 0, "b", "a"), rng.normal(size=50)
    for ours, theirs in [
        ((y, labels), metrics.zero_one_loss(y, labels, sample_weight=weights)),
        ((y, f), metrics.zero_one_loss(y, labels, sample_weight=weights)),
        ((y, f, "hinge"), metrics.hinge_loss(y, f, sample_weight=weights)),
        ((target, f, "squared"), metrics.mean_squared_error(target, f, sample_weight=weights)),
    ]:
        assert theory.empirical_risk(*ours, sample_weight=weights) == pytest.approx(theirs)
    assert theory.empirical_risk([0, 0], [0.2, -2], "epsilon_insensitive", epsilon=0.5) == 0.75


def test_a_decision_value_of_zero_is_an_error():
    assert theory.empirical_risk([-1, 1], [0.0, 0.0]) == 1


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: theory.vc_bound(0.1, 10, 1000, delta=1), "delta"),
        (lambda: theory.vc_bound(1.5, 10, 1000), "empirical_risk"),
        (lambda: theory.vc_confidence(0, 1000), "vc_dimension"),
        (lambda: theory.vc_sample_size(0.1, math.inf), "No feasible sample"),
        (lambda: theory.binomial_bound(11, 10), "among only 10"),
        (lambda: theory.rademacher_bound([], 1, 1), "margins"),
        (lambda: theory.pac_bayes_bound([np.nan]), "margins"),
        (lambda: theory.pac_bayes_bound([0.5], mu=-1), "mu"),
        (lambda: theory.empirical_risk([0, 1], [0]), "one length"),
        (lambda: theory.empirical_risk([0, 1], [0, 0], sample_weight=[2, -1]), "negative"),
        (lambda: theory.empirical_risk([0, 1, 2], [0.5] * 3, "hinge"), "two classes"),
    ],
)
def test_nonsense_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()
