"""What every kernel object must do. A new kernel joins by adding a line to FORMULAS."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import interpolate
from sklearn.base import clone

from oracles import outputs
from samples import sample_for, thinned
from widemargin import LSSVC, LSSVR, SVC, SVDD, SVR, NuSVC, NuSVR, OneClassSVM, kernels
from widemargin.runtime.team import Team

GAMMAS, CENTRES = np.array([0.5, 0, 0.1, 2, 0.3, 1]), np.eye(6)[:2]


def square(t):
    return np.sum(t * t, axis=-1)


def dirichlet(t, order):
    return np.prod(1 + 2 * np.cos(t[..., None] * np.arange(1, order + 1)).sum(axis=-1), axis=-1)


def spline(t, degree):
    bump = interpolate.BSpline.basis_element(np.arange(degree + 2) - (degree + 1) / 2, False)
    return np.prod(np.nan_to_num(bump(t)), axis=-1)


def inner(x, z):
    return np.sum(x * z, axis=-1)


def height(x):
    return np.exp(-square(x[..., None, :] - CENTRES) / 8) @ [1, 0.5]


def matrix(formula, A, B):
    return formula(A[:, None], B[None])


FORMULAS = [
    (kernels.Linear(), inner),
    (kernels.Polynomial(), lambda x, z: (inner(x, z) + 1) ** 3),
    (kernels.Polynomial(degree=4, gamma=0.5, coef0=0.0), lambda x, z: (inner(x, z) / 2) ** 4),
    (kernels.Gaussian(), lambda x, z: np.exp(-square(x - z))),
    (kernels.Gaussian(gamma=0.2), lambda x, z: np.exp(-0.2 * square(x - z))),
    (kernels.Gaussian(sigma=3.0), lambda x, z: np.exp(-square(x - z) / 9)),
    (kernels.Gaussian(gamma=GAMMAS), lambda x, z: np.exp(-((x - z) ** 2) @ GAMMAS)),
    (kernels.Sigmoid(), lambda x, z: np.tanh(inner(x, z))),
    (kernels.Sigmoid(gamma=0.3, coef0=-1.0), lambda x, z: np.tanh(0.3 * inner(x, z) - 1)),
    (kernels.Laplacian(gamma=0.3), lambda x, z: np.exp(-0.3 * np.abs(x - z).sum(axis=-1))),
    (kernels.KMOD(3, 2), lambda x, z: np.expm1(3 / (square(x - z) + 4)) / np.expm1(3 / 4)),
    (kernels.KMOD(50, 3), lambda x, z: np.expm1(50 / (square(x - z) + 9)) / np.expm1(50 / 9)),
    (kernels.Fourier(order=1), lambda x, z: dirichlet(x - z, 1)),
    (kernels.Fourier(order=4).normalized(), lambda x, z: dirichlet(x - z, 4) / 9**6),
    (kernels.BSpline(degree=1), lambda x, z: spline(x - z, 1)),
    (kernels.BSpline(degree=3), lambda x, z: spline(x - z, 3)),
    (kernels.BSpline(19).normalized(), lambda x, z: spline(x - z, 19) / spline(np.zeros(6), 19)),
    (kernels.Linear() + kernels.Gaussian(), lambda x, z: inner(x, z) + np.exp(-square(x - z))),
    (kernels.Linear() * kernels.Fourier(1), lambda x, z: inner(x, z) * dirichlet(x - z, 1)),
    (np.float64(2.5) * kernels.Gaussian(), lambda x, z: 2.5 * np.exp(-square(x - z))),
    (
        kernels.Polynomial(degree=2).normalized(),
        lambda x, z: (inner(x, z) + 1) ** 2 / (square(x) + 1) / (square(z) + 1),
    ),
    (
        kernels.Conformal(kernels.Gaussian(), CENTRES, [1, 0.5], tau=2),
        lambda x, z: height(x) * height(z) * np.exp(-square(x - z)),
    ),
]
KERNELS = [kernel for kernel, _ in FORMULAS]
A, B = np.split(thinned(np.random.default_rng(0).normal(size=(20, 6)), 0.4), [13])

every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=repr)
every_formula = pytest.mark.parametrize(("kernel", "formula"), FORMULAS, ids=map(repr, KERNELS))


@pytest.mark.parametrize(
    ("kernel", "x", "z", "expected"),
    [
        (kernels.Linear(), [1, 2], [3, 4], 11),
        (kernels.Polynomial(degree=2), [1, 2], [3, 4], 144),
        (kernels.Gaussian(sigma=2), [1, 5], [1, 3], 0.367879),
        (kernels.Fourier(order=2), [0], [1], 1.248311),
        (kernels.BSpline(), [0], [0], 2 / 3),
        (kernels.BSpline(), [0], [0.5], 23 / 48),
        (kernels.BSpline(), [0], [2], 0),
        (kernels.BSpline(), [0, 0], [0, 1], 1 / 9),
        (kernels.KMOD(gamma=1, sigma=1), [0], [1], 0.377541),
        (kernels.Conformal(kernels.Gaussian(), [[0]], [1], tau=1), [0], [1], 0.223130),
    ],
)
def test_worked_values(kernel, x, z, expected):
    assert_allclose(kernel([x], [z]), [[expected]], atol=1e-6)


@every_formula
@pytest.mark.parametrize("left", [np.array, sp.csr_array])
@pytest.mark.parametrize("right", [np.array, sp.csc_matrix])
def test_a_block_is_a_dense_array_of_the_formula(kernel, formula, left, right):
    block = kernel(left(A), right(B))
    assert type(block) is np.ndarray
    assert_allclose(block, matrix(formula, A, B), rtol=1e-11, atol=1e-13)


@every_formula
@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize(("precision", "error"), [(np.float32, 2e-5), (np.float64, 1e-11)])
def test_tiles_and_diagonals_follow_the_formula(kernel, formula, storage, precision, error):
    X = thinned(np.random.default_rng(1).normal(size=(70, 6)), 0.6)
    expected, rows, columns = matrix(formula, X, X), np.arange(69, 0, -2), np.arange(70)
    with Team(1) as team:
        points = kernel.prepare(storage(X), precision, team)
        tile = points.block(rows, points, columns, team)
    assert_allclose(tile, expected[rows], rtol=0, atol=error * expected.max())
    assert_allclose(points.diagonal, expected.diagonal(), rtol=0, atol=error * expected.max())


@every_formula
@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(multiclass="crammer_singer"), SVR(), NuSVC(nu=0.8), NuSVR(), OneClassSVM(), SVDD(),
     LSSVC(), LSSVR()],
    ids=repr,
)  # fmt: skip
def test_every_estimator_learns_what_it_does_from_the_formula(kernel, formula, model):
    X, y = sample_for(model, 50, features=6)
    X = X / 3 + 0.2
    ours, plain = (
        outputs(clone(model).set_params(kernel=k, tol=1e-8).fit(X[:36], y[:36]), X)
        for k in (kernel, lambda A, B: matrix(formula, A, B))
    )
    assert_allclose(ours, plain, atol=1e-5 * np.abs(plain).max())


@every_kernel
def test_mercers_condition_holds_for_the_kernels_that_claim_it(kernel):
    assert bool(kernels.check_mercer(kernel, np.vstack([A, B]))) == kernel.definite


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
        (kernels.Gaussian, {"gamma": [1, 2]}),
        (kernels.Gaussian, {"gamma": -GAMMAS}),
        (kernels.Laplacian, {"gamma": -1}),
        (kernels.KMOD, {"sigma": 0}),
        (kernels.Fourier, {"order": 1.5}),
        (kernels.BSpline, {"degree": 2}),
        (kernels.Spectrum, {"k": 0}),
    ],
)
def test_a_bad_parameter_is_named(kind, parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        kind(**parameters)(A, B)
