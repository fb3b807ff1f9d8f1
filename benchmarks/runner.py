"""Run each library on a workload, one process at a time."""

import json
import sys
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict
from pathlib import Path

from .comparison import SMALL_CACHE_MB, Comparison
from .libraries import Library
from .meters import isolated
from .trial import Trial, run_trial
from .workloads import Workload


class Runner:
    """Runs trials. The peers' can be kept in a JSON file, so that tuning need not repeat them."""

    def __init__(self, ours: Library | None, peers: list[Library], store: Path | None) -> None:
        self.ours = ours
        self.peers = peers
        self.store = store
        self.kept = json.loads(store.read_text()) if store and store.exists() else {}
        self.reused = False

    def compare(self, workload: Workload, small_cache: bool) -> Comparison:
        """Run everyone on a workload, and us a second time if `small_cache` is set."""
        comparison = Comparison(workload.name)
        if self.ours:
            comparison.ours = _run(self.ours, workload)
            if workload.plain:
                comparison.plain = _run(self.ours.using(**workload.plain), workload)
            if small_cache:
                comparison.frugal = _run(self.ours.using(cache_size=SMALL_CACHE_MB), workload)
        for peer in (peer for peer in self.peers if peer.offers(workload)):
            try:
                comparison.peers[peer.name] = self._peer_trial(peer, workload)
            except (MemoryError, BrokenProcessPool) as error:  # a peer that crashes is no yardstick
                print(f"failed with {error!r}", file=sys.stderr)
        return comparison

    def _peer_trial(self, peer: Library, workload: Workload) -> Trial:
        key = f"{workload.name}/{peer.name}"
        if key in self.kept:
            self.reused = True
        else:
            self.kept[key] = asdict(_run(peer, workload))
            if self.store:
                self.store.write_text(json.dumps(self.kept, indent=1))
        return Trial(**self.kept[key])


def _run(library: Library, workload: Workload) -> Trial:
    print(
        f"{workload.name}, {library.name} {library.params}:", end=" ", file=sys.stderr, flush=True
    )
    trial = isolated(run_trial, library, workload)
    print(f"fit {trial.fit_seconds:.3g} s, predict {trial.predict_seconds:.3g} s", file=sys.stderr)
    return trial
