"""The search without a grid: a coarse walk on a logarithmic lattice, and then a fine climb.

The walk goes outward from the data's own scale, in steps of 4. It stops in each direction once the
scores have fallen, so it never visits the hopeless corners, where solves are slowest.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from widemargin.selection.results import Params, Result, best_of
from widemargin.selection.trials import Trials

C_RANGE, GAMMA_RANGE, EPSILON_RANGE = (2.0**-11, 2.0**16), (2.0**-12, 2.0**12), (2.0**-6, 2.0**4)
"""How far from its unit each setting may go."""

HOPELESS = 3.0
"""Standard errors below the best, beyond which a direction is given up at once."""

WORTHWHILE = 0.2
"""Standard errors that a step must gain to count as progress."""

CHEAP_C = 2.0**4
"""Beyond this C solves grow slow, and each factor of 4 asks for one more WORTHWHILE gain."""

MOST_CLIMBS = 4


@dataclass(frozen=True)
class Axis:
    """One parameter: the values that the user gave, or else the unit that the data suggest."""

    name: str
    given: Sequence[float] | None
    unit: float = 1.0
    span: tuple[float, float] = C_RANGE

    def around(self, value: float, factors: Sequence[float]) -> list[float]:
        """The multiples of `value` that are in range, or all the values that were given."""
        if self.given is not None:
            return list(self.given)
        low, high = self.span
        return [value * factor for factor in factors if low <= value * factor / self.unit <= high]


@dataclass(frozen=True)
class Explorer:
    """Finds good values on `C` and the `others`."""

    C: Axis
    others: Sequence[Axis]
    tick: Callable[[], object]

    def _run(self, trials: Trials, params: Params, Cs: Sequence[float]) -> list[Result]:
        results = trials.run(params, Cs)
        self.tick()
        return results

    def _gains(self, result: Result, over: Result) -> bool:
        dearness = max(math.log(result.params["C"] / (CHEAP_C * self.C.unit), 4), 0)
        return result.mean - over.mean > WORTHWHILE * (1 + dearness) * over.error

    def walk(self, trials: Trials, fixed: Params) -> Result:
        """Follow each of the other axes in turn, with a ladder of Cs at each step."""
        start = {axis.name: axis.given[0] if axis.given else axis.unit for axis in self.others}
        best = self._ladder(trials, fixed | start, 8 * self.C.unit, None)
        for axis in self.others:
            origin = best
            for value in axis.given or ():
                best = best_of(
                    [
                        best,
                        self._ladder(
                            trials, origin.params | {axis.name: value}, origin.params["C"], best
                        ),
                    ]
                )
            for factor in () if axis.given else (1 / 4, 4):
                last, misses = origin, 0
                while misses < 2 and (values := axis.around(last.params[axis.name], [factor])):
                    # A wider kernel, or tube, is smoother, and wants a larger C to make up for it.
                    centre = last.params["C"] * (4 if factor < 1 and "gamma" in axis.name else 1)
                    last = self._ladder(trials, last.params | {axis.name: values[0]}, centre, best)
                    if self._gains(last, best):
                        best, misses = last, 0
                    else:
                        misses += (
                            2
                            if last.mean < best.mean - best.error / 3 or axis.name == "epsilon"
                            else 1
                        )
                        best = (
                            best if last.params["C"] > best.params["C"] else best_of([best, last])
                        )
        return best

    def _ladder(
        self, trials: Trials, params: Params, centre: float, rival: Result | None
    ) -> Result:
        """The best C for `params`. The ladder grows at whichever end the best lies."""
        factors = [1 / 16, 1 / 4, 1] if rival else [1 / 16, 1 / 4, 1, 4]
        rungs = self._run(trials, params, self.C.around(centre, factors) or [centre])
        while self.C.given is None:
            best, means = best_of(rungs), np.array([rung.mean for rung in rungs])
            gain = means[-1] - means[:-1].max(initial=-np.inf)
            behind = rival.mean - means[-1] - HOPELESS * rival.error if rival else 0.0
            rising = gain > behind / 4 and (
                len(rungs) < 2 or self._gains(rungs[-1], best_of(rungs[:-1]))
            )
            flat = (
                np.ptp(means) == 0 and best.error > 0 and not rival
            )  # C is too small to do anything
            if (rising or flat) and (above := self.C.around(rungs[-1].params["C"], [4])):
                rungs = rungs + self._run(trials, params, above)
            elif (
                best is rungs[0]
                and (not rival or best.mean >= rival.mean)
                and (below := self.C.around(rungs[0].params["C"], [1 / 16, 1 / 4]))
            ):
                rungs = self._run(trials, params, below) + rungs
            else:
                break
        return best_of(rungs)

    def climb(self, trials: Trials, start: Params) -> None:
        """Try the neighbours at half and at double, and move while that gains."""
        first = self._run(trials, start, self.C.around(start["C"], [1 / 2, 1, 2]))
        best = next(result for result in first if result.params["C"] == start["C"])
        for _ in range(MOST_CLIMBS):
            origin, C = best, best.params["C"]
            found = self._run(trials, origin.params, self.C.around(C, [1 / 2, 1, 2]))
            for axis in (a for a in self.others if a.given is None and a.name != "epsilon"):
                for factor, Cs in (1 / 2, [1, 2]), (2, [1 / 2, 1]):
                    for value in axis.around(origin.params[axis.name], [factor]):
                        found += self._run(
                            trials, origin.params | {axis.name: value}, self.C.around(C, Cs)
                        )
            best = best_of(found)
            if not self._gains(best, origin):
                return
