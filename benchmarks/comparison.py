"""The trials of one workload side by side, and the checks that our times must pass to count."""

import math
from dataclasses import dataclass, field

from .libraries import SKLEARN
from .trial import Trial

GAP_FLOOR = 1e-3  # a gap may reach the larger of this and twice scikit-learn's
SCORE_TOLERANCE = 0.003
LOG_LOSS_TOLERANCE = 1.02  # about how much scikit-learn's own varies with its random folds
OBJECTIVE_ROUNDING = 1e-8
DATA_COPIES = 3
DEFAULT_CACHE_MB = 2048  # the most that widemargin takes by default
SMALL_CACHE_MB = 50  # small enough that the memory limit bites


@dataclass
class Comparison:
    """Our trials (as stated, with a small cache, without the feature), and each peer's."""

    name: str
    ours: Trial | None = None
    frugal: Trial | None = None
    plain: Trial | None = None
    peers: dict[str, Trial] = field(default_factory=dict)

    @property
    def gap_limit(self) -> float:
        """The largest relative duality gap that counts as scikit-learn's quality."""
        reference = self.peers.get(SKLEARN.name)
        return max(GAP_FLOOR, 2 * reference.gap) if reference else GAP_FLOOR

    def quality_faults(self, trial: Trial) -> list[str]:
        """How a trial falls short of scikit-learn's quality. A NaN always does."""
        faults, reference = [], self.peers.get(SKLEARN.name)
        if not math.isnan(trial.objective):
            worse = reference and trial.objective > reference.objective * (1 + OBJECTIVE_ROUNDING)
            return [f"objective {trial.objective:.9g} is above LIBLINEAR's"] if worse else []
        if not trial.gap <= self.gap_limit:
            faults.append(f"gap {trial.gap:.1e} is above {self.gap_limit:.1e}")
        if reference and not abs(trial.score - reference.score) <= SCORE_TOLERANCE:
            faults.append(f"score {trial.score:.4f} is far from {reference.score:.4f}")
        if reference and trial.log_loss > reference.log_loss * LOG_LOSS_TOLERANCE:
            faults.append(f"log loss {trial.log_loss:.4f} is above {reference.log_loss:.4f}")
        return faults

    def failures(self) -> list[str]:
        """Every check of quality or memory that widemargin fails."""
        failures = []
        for trial, cache_mb in ((self.ours, DEFAULT_CACHE_MB), (self.frugal, SMALL_CACHE_MB)):
            if trial is None:
                continue
            faults = self.quality_faults(trial)
            if trial.peak_mb > (limit := memory_limit(trial, cache_mb)):
                faults.append(f"peak memory {trial.peak_mb:.0f} MB is above {limit:.0f} MB")
            failures += [f"{self.name}, {cache_mb} MB cache: {fault}" for fault in faults]
        return failures

    def speedup(self, timing: str, peer: str | None = None) -> float:
        """A peer's time (by default the fastest) over ours; NaN unless our time counts.

        A peer's time stands whatever its quality, which can only count against us.
        """
        times = [getattr(t, timing) for name, t in self.peers.items() if peer in (None, name)]
        if self.ours is None or not times or self.quality_faults(self.ours):
            return math.nan
        return float(min(times) / getattr(self.ours, timing))


def memory_limit(trial: Trial, cache_mb: float) -> float:
    """The megabytes allowed beyond the imports and the caller's data."""
    return DATA_COPIES * trial.data_mb + cache_mb
