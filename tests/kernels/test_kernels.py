"""What every kernel object must do. A new kernel joins by adding a line to FORMULAS."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from samples import thinned
from widemargin import kernels

FORMULAS = [
    (kernels.Linear(), lambda x, z: x @ z),
    (kernels.Polynomial(), lambda x, z: (x @ z + 1) ** 3),
    (kernels.Polynomial(degree=4, gamma=0.5, coef0=0.0), lambda x, z: (x @ z / 2) ** 4),
    (kernels.Gaussian(), lambda x, z: np.exp(-(x - z) @ (x - z))),
    (kernels.Gaussian(gamma=0.2), lambda x, z: np.exp(-0.2 * (x - z) @ (x - z))),
    (kernels.Gaussian(sigma=3.0), lambda x, z: np.exp(-(x - z) @ (x - z) / 9)),
    (kernels.Sigmoid(), lambda x, z: np.tanh(x @ z)),
    (kernels.Sigmoid(gamma=0.3, coef0=-1.0), lambda x, z: np.tanh(0.3 * x @ z - 1)),
]
KERNELS = [kernel for kernel, _ in FORMULAS]
A, B = np.split(thinned(np.random.default_rng(0).normal(size=(20, 6)), 0.4), [13])

every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)


@pytest.mark.parametrize(
    ("kernel", "x", "z", "expected"),
    [
        (kernels.Linear(), [1, 2], [3, 4], 11),
        (kernels.Polynomial(degree=2), [1, 2], [3, 4], 144),
        (kernels.Gaussian(sigma=2), [1, 5], [1, 3], 0.367879),
    ],
)
def test_worked_values(kernel, x, z, expected):
    assert_allclose(kernel([x], [z]), [[expected]], atol=1e-6)


@pytest.mark.parametrize(("kernel", "formula"), FORMULAS, ids=map(repr, KERNELS))
@pytest.mark.parametrize("left", [np.array, sp.csr_array])
@pytest.mark.parametrize("right", [np.array, sp.csc_matrix])
def test_a_block_is_a_dense_array_of_the_formula(kernel, formula, left, right):
    block = kernel(left(A), right(B))
    assert type(block) is np.ndarray
    assert_allclose(block, [[formula(x, z) for z in B] for x in A], rtol=1e-11, atol=1e-13)


@every_kernel
def test_arguments_are_not_changed(kernel):
    left, right = A.copy(), B.copy()
    kernel(left, right)
    assert_array_equal(left, A)
    assert_array_equal(right, B)


@every_kernel
def test_copies_are_equal_and_compute_the_same(kernel):
    for copy in (clone(kernel), pickle.loads(pickle.dumps(kernel))):
        assert copy == kernel
        assert_array_equal(copy(A, B), kernel(A, B))


@every_kernel
def test_different_kernels_are_unequal(kernel):
    assert [other for other in [*KERNELS, "rbf"] if other == kernel] == [kernel]


@every_kernel
def test_mismatched_widths_are_refused(kernel):
    with pytest.raises(ValueError, match=r"features|columns"):
        kernel(A, B[:, 1:])


def test_gaussian_ignores_a_huge_offset():
    left, right, kernel = np.round(A * 64) / 64, np.round(B * 64) / 64, kernels.Gaussian(gamma=0.2)
    assert_allclose(kernel(left + 2.0**30, right + 2.0**30), kernel(left, right), rtol=1e-10)


def test_gaussian_of_distant_rows_underflows_to_zero():
    rows = [[0.0], [1e4]]
    assert_allclose(kernels.Gaussian()(rows, rows), np.eye(2), atol=1e-300)


def test_sigmoid_has_the_worked_negative_eigenvalue():
    rows = [[1.0], [2.0]]
    assert np.linalg.eigvalsh(kernels.Sigmoid()(rows, rows))[0] == pytest.approx(
        -0.090867, abs=1e-6
    )


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        (kernels.Gaussian, {"sigma": 1.0, "gamma": 1.0}),
        (kernels.Gaussian, {"sigma": 0.0}),
        (kernels.Gaussian, {"gamma": -1.0}),
        (kernels.Polynomial, {"degree": -1}),
        (kernels.Polynomial, {"degree": 2.5}),
        (kernels.Sigmoid, {"coef0": np.nan}),
    ],
)
def test_a_bad_parameter_is_named(kind, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        kind(**parameters)(A, B)
