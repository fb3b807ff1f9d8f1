"""check_mercer."""

import numpy as np
import pytest

from oracles import gram
from samples import clusters
from widemargin.kernels import Linear, Sigmoid, check_mercer

X, _ = clusters(40)


def test_the_worked_eigenvalue_refutes_the_sigmoid():
    check = check_mercer(Sigmoid(), [[1], [2]])
    assert check.refuted
    assert check.symmetric
    assert check.smallest_eigenvalue == pytest.approx(-0.090867, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_the_witness_has_a_negative_square_norm_at_any_scale(scale):
    check = check_mercer(lambda A, B: scale * gram(A, B, "sigmoid"), X)
    K = gram(X, X, "sigmoid")
    assert check.witness @ K @ check.witness == pytest.approx(np.linalg.eigvalsh(K)[0])


def test_a_witness_from_a_subsample_numbers_all_the_rows(monkeypatch):
    monkeypatch.setattr("widemargin.kernels.mercer.MOST_ROWS", 15)
    check = check_mercer(Sigmoid(), X)
    norm = check.witness @ gram(X, X, "sigmoid") @ check.witness
    assert norm == pytest.approx(check.smallest_eigenvalue)


def test_an_asymmetric_function_is_refuted_by_a_pair_of_rows():
    check = check_mercer(lambda A, B: gram(A, B) + 1e-3 * A[:, :1], X)
    assert not check
    assert not check.symmetric
    assert set(check.asymmetric_pair) == {X[:, 0].argmin(), X[:, 0].argmax()}


@pytest.mark.parametrize("scale", [0, 1e-8, 1e8])
def test_rounding_in_a_singular_matrix_refutes_nothing(scale):
    check = check_mercer(Linear(), scale * X)
    assert check
    assert check.witness is None
