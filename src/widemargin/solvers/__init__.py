"""The quadratic programme behind every machine, and the solvers for it."""

from widemargin.solvers.decomposition import solve
from widemargin.solvers.dual import Dual, Settings, Solution, Status
from widemargin.solvers.stack import Solutions, solve_stack

__all__ = ["Dual", "Settings", "Solution", "Solutions", "Status", "solve", "solve_stack"]
