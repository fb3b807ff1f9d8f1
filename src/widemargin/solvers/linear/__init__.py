"""Solvers for the linear kernel, on explicit weights."""

from widemargin.solvers.linear.driver import solve_linear
from widemargin.solvers.linear.lasso import solve_sparse
from widemargin.solvers.linear.point import LinearSolution

__all__ = ["LinearSolution", "solve_linear", "solve_sparse"]
