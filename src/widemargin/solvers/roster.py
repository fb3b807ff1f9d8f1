"""Which variables are in play, and which are shelved because they look settled."""

import numpy as np

from widemargin.gram import GramView
from widemargin.runtime.arrays import Flags, Indices, Vector, nonzero_rows
from widemargin.solvers.dual import Dual
from widemargin.solvers.variables import Variables


class Roster:
    """The variables of one solve. It keeps the gradient right for those in play.

    A shelved variable's gradient goes stale. Each shelf remembers β as it then was, so catching up
    costs kernel values only for the variables that have moved since.
    """

    def __init__(self, gram: GramView, dual: Dual) -> None:
        self._gram, self._dual = gram, dual
        self.whole = Variables.at_start(dual)
        self.everyone = np.arange(len(dual.linear))
        self.restart(dual.start_product)

    def restart(self, product: Vector | None = None) -> None:
        """Put everyone in play, with a gradient made afresh, or from a known `product` Kβ."""
        whole = self.playing = self.whole
        self.rows = self.everyone
        """Which variables are `playing`."""
        self.free = self.everyone[:0]
        """The places in `rows` of the last working set's free variables."""
        self._shelves: list[tuple[Indices, Vector]] = []
        whole.gradient[:] = self._own_terms()
        if product is None:
            self._gram.add_changes(whole.gradient, self.everyone, whole.beta)
        else:
            whole.gradient[:] += product

    @property
    def complete(self) -> bool:
        """Whether no variable is shelved."""
        return not self._shelves

    @property
    def product(self) -> Vector:
        """Kβ on the rows in play."""
        return self.playing.gradient - self._own_terms()[self.rows]

    def move(self, chosen: Indices, block: Variables) -> bool:
        """Give the `chosen` players the coefficients of `block`. Return whether any changed."""
        playing, beta = self.playing, block.beta
        inside = (block.lower < beta) & (beta < block.upper) & (beta != 0)
        # A joint machine's row sums to zero, so it takes two of its variables to move.
        self.free = chosen[inside if beta.ndim == 1 else inside.sum(axis=1) > 1]
        change = beta - playing.beta[chosen]
        moved = nonzero_rows(change)
        places, change = chosen[moved], change[moved]
        rows = self.rows[places]
        playing.beta[places] = self.whole.beta[rows] = beta[moved]
        self._gram.add_product(playing.gradient, self.rows, rows, change)
        if self._dual.ridge is not None:
            playing.gradient[places] += self._dual.ridge[rows] * change
        return len(moved) > 0

    def shelve(self, leaving: Flags) -> Indices:
        """Take these players out of play, unless `free`. Return the places of those that stay."""
        leaving = leaving.copy()
        leaving[self.free] = False
        rows, staying = self.rows[leaving], (~leaving).nonzero()[0]
        self.whole.gradient[rows] = self.playing.gradient[leaving]
        self._shelves.append((rows, self.whole.beta.copy()))
        self.free = staying.searchsorted(self.free)
        self.rows, self.playing = self.rows[staying], self.playing.take(staying)
        return staying

    def unshelve(self) -> None:
        """Put everyone back in play."""
        whole = self.whole
        whole.gradient[self.rows] = self.playing.gradient
        for rows, then in self._shelves:
            gradient = whole.gradient[rows]
            self._gram.add_changes(gradient, rows, whole.beta - then)
            whole.gradient[rows] = gradient
        self.free = self.rows[self.free]
        self._shelves, self.rows, self.playing = [], self.everyone, whole

    def _own_terms(self) -> Vector:
        """The part of the gradient that owes nothing to the kernel."""
        dual = self._dual
        return dual.linear if dual.ridge is None else dual.linear + dual.ridge * self.whole.beta
