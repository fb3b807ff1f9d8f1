"""What the outer solver needs to know about a kind of dual, and the two methods for one block."""

from collections.abc import Callable

from widemargin.runtime.arrays import Tile, Vector
from widemargin.solvers.active_set import active_set
from widemargin.solvers.optimality import duality_gap, levels_of, objective_of
from widemargin.solvers.smo import smo
from widemargin.solvers.variables import Slopes, Variables, slopes_of

Halt = Callable[[], object]
"""Is asked, in a long step, whether to stop. It may raise."""

TINY = 100
"""Up to this many variables, the exact active-set method is as quick as SMO."""

FIRST_EFFORT = 30
"""SMO steps for each variable before the first stall is declared."""

STRUGGLE = 2e9
"""Steps times variables, in all, after which a solve may ask whether it is worth going on."""

GREATEST_EFFORT = 6e8
"""Steps times variables in one compiled call. More would keep Ctrl-C waiting."""


class BlockSolver:
    """SMO while it works. After each stall the other method takes over, with twice the patience.

    So a badly conditioned problem costs a small multiple of what the better method would.
    """

    def __init__(self, variables: int) -> None:
        self.steps, self._work = 0, 0.0
        self._pivoting = variables <= TINY
        self._effort = FIRST_EFFORT

    @property
    def struggling(self) -> bool:
        """Whether the problem is badly conditioned, and has taken long already."""
        return self._effort > 2 * FIRST_EFFORT and self._work > STRUGGLE

    def slopes(self, v: Variables) -> Slopes:
        """How far each variable is from optimal."""
        return slopes_of(v)

    def objective(self, v: Variables, linear: Vector) -> float:
        """The value of the minimand."""
        return objective_of(v, linear)

    def evidence(self, v: Variables, slopes: Slopes, ridge: Vector | None) -> tuple[Vector, float]:
        """The levels, and the duality gap."""
        levels = levels_of(v, slopes)
        return levels, duality_gap(v, levels, ridge)

    def improve(self, K: Tile, block: Variables, tol: float, max_steps: int, halt: Halt) -> bool:
        """Bring the block's violation toward `tol`, in place, within `max_steps` in all.

        Return whether anything but β has changed.
        """
        size = max(len(K), TINY)
        effort, left = self._effort * size, max_steps - self.steps
        if self._pivoting:
            steps, solved = self._pivot(K, block, tol, effort, left, halt)
        else:
            steps, solved = self._descend(
                K, block, tol, min(effort, left, int(GREATEST_EFFORT / size))
            )
        self.steps += steps
        self._work += steps * size * (size / 6 if self._pivoting else 1)
        if not solved:
            self._pivoting = not self._pivoting
            self._effort = min(2 * self._effort, 2**20)
        return False

    def _descend(self, K: Tile, v: Variables, tol: float, max_steps: int) -> tuple[int, bool]:
        return smo(K, v, tol, max_steps)

    def _pivot(
        self, K: Tile, v: Variables, tol: float, effort: int, max_steps: int, halt: Halt
    ) -> tuple[int, bool]:
        return active_set(K.astype(float, copy=False), v, tol, float(effort), max_steps, halt)
