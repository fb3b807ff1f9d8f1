"""Kernels: small immutable values. `k(A, B)` is the matrix of k between the rows of A and B."""

from widemargin.kernels.base import Kernel
from widemargin.kernels.standard import Gaussian, Linear, Polynomial, Sigmoid

__all__ = ["Gaussian", "Kernel", "Linear", "Polynomial", "Sigmoid"]
