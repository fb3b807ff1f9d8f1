"""Kernels: small immutable values. `k(A, B)` is the matrix of k between the rows of A and B."""

from widemargin.kernels.base import Kernel
from widemargin.kernels.composite import Conformal, Normalized, Product, Scaled, Sum
from widemargin.kernels.coordinatewise import BSpline, Fourier, Laplacian
from widemargin.kernels.linear import Linear
from widemargin.kernels.mercer import MercerCheck, check_mercer
from widemargin.kernels.standard import KMOD, Gaussian, Polynomial, Sigmoid
from widemargin.kernels.strings import Spectrum

__all__ = [
    "KMOD",
    "BSpline",
    "Conformal",
    "Fourier",
    "Gaussian",
    "Kernel",
    "Laplacian",
    "Linear",
    "MercerCheck",
    "Normalized",
    "Polynomial",
    "Product",
    "Scaled",
    "Sigmoid",
    "Spectrum",
    "Sum",
    "check_mercer",
]
