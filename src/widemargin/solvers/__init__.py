"""The quadratic programme behind every machine, and the one solver for it."""

from widemargin.solvers.decomposition import solve
from widemargin.solvers.dual import Dual, Settings, Solution, Status

__all__ = ["Dual", "Settings", "Solution", "Status", "solve"]
