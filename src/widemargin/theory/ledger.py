"""The bounds on one risk, and how they share delta."""

from collections.abc import Callable, Sequence

from widemargin.theory.report import TRIVIAL, Bound, Grade

AtDelta = Callable[[float], float]
"""A bound, as a function of the chance that it fails."""


class Ledger:
    """The only place where a figure gets its grade. Any doubt makes it a heuristic.

    The shares of delta must not depend on the sample. So a bound that is spoilt by a mishap, which
    another sample might have been spared, still takes its share.
    """

    def __init__(self, delta: float, candidates: int) -> None:
        self.delta, self.candidates = delta, candidates
        self.bounds: dict[str, Bound] = {}
        self._from_training: dict[str, AtDelta] = {}
        self._from_test: AtDelta | None = None

    def figure(self, name: str, value: float, grade: Grade, doubts: Sequence[str]) -> None:
        """Enter a figure that takes no share of delta."""
        grade = Grade.HEURISTIC if doubts else grade
        self.bounds[name] = Bound(name, float(value), grade, "; ".join(doubts))

    def guarantee(
        self, name: str, at: AtDelta, doubts: Sequence[str], mishaps: Sequence[str] = ()
    ) -> None:
        """Enter a bound from the training rows, which pays for the choice among candidates."""
        self.figure(name, at(self.delta / self.candidates), Grade.GUARANTEE, [*doubts, *mishaps])
        if not doubts:
            self._from_training[name] = at

    def test_set(self, at: AtDelta, mishaps: Sequence[str]) -> None:
        """Enter the bound from untouched rows, which pays for no choice."""
        self.figure("test_set", at(self.delta), Grade.GUARANTEE, mishaps)
        self._from_test = at

    def best(self) -> Bound:
        """The tightest guarantee. A test set has half of delta, and the others share the rest."""
        count, tested = len(self._from_training), self._from_test is not None
        # Another candidate might have won, and brought bounds of its own.
        half = self.delta / 2 if tested and (count or self.candidates > 1) else self.delta
        shares = {name: (at, half / count) for name, at in self._from_training.items()}
        found = [TRIVIAL]
        if self._from_test:
            shares["test_set"] = self._from_test, half
        for name, (at, share) in shares.items():
            if self.bounds[name].grade is Grade.GUARANTEE:
                value = at(share if name == "test_set" else share / self.candidates)
                note = f"its share of delta is {share:.3g}" if share < self.delta else ""
                found.append(Bound(name, value, Grade.GUARANTEE, note))
        return min(found, key=lambda bound: bound.value)
