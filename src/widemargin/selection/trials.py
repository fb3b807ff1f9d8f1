"""Cross-validated scores for settings, a ladder of Cs at a time."""

import copy
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from widemargin.estimators.inputs import check_classes, check_weights
from widemargin.estimators.named_kernels import takes_gamma
from widemargin.gram import Gram
from widemargin.gram.device import Device
from widemargin.kernels.stored import Store
from widemargin.machines.joint import Joint
from widemargin.machines.multiclass import Binary, Scheme
from widemargin.machines.training import Trainer
from widemargin.runtime.arrays import Flags, Matrix, Vector
from widemargin.runtime.memory import MEGABYTE, kernel_budget
from widemargin.runtime.parameters import check_parameters
from widemargin.runtime.team import Team
from widemargin.selection.folds import Folds, fold_outputs
from widemargin.selection.results import Params, Result
from widemargin.selection.task import Task
from widemargin.solvers import Status

LENIENCY = 30
"""A fold needs its outputs to `tol`, as in LIBSVM, and its gap far less exactly."""

STORED_SHARE = 0.8
"""The share of the memory budget that whole matrices may take."""


class OutOfTimeError(Exception):
    """The deadline has passed, and there is a result to fall back on."""


class Trials:
    """`run` scores settings for a task. `results` has them all, and `endings` how solves ended."""

    def __init__(self, task: Task, deadline: float, device: Device, team: Team) -> None:
        self.task, self._deadline, self._device, self._team = task, deadline, device, team
        self.roughness = 1.0
        """The factor on the model's `tol`."""
        self.results: list[Result] = []
        self.endings: set[Status] = set()
        n = len(task.targets)
        self._weights = check_weights(task.weights, n)
        table = (
            np.array([np.bincount(train, minlength=n) for train, _ in task.splits]) * self._weights
        )
        if not (table.any(axis=1).all() and all(len(test) for _, test in task.splits)):
            raise ValueError("Every fold needs training rows with weight, and test rows.")
        self._schemes = [self._weigh_classes(fold, weights) for fold, weights in enumerate(table)]
        self._folds = Folds(table, [test for _, test in task.splits])
        self._budget = kernel_budget(task.model.cache_size, need=64 * n * n)
        self._store = Store(task.X, int(STORED_SHARE * self._budget))
        self._gram: Gram | None = None

    def _weigh_classes(self, fold: int, weights: Vector) -> Scheme | None:
        """Apply `class_weight` to a fold's weights, in place, and return how its machines vote."""
        task = self.task
        if task.classes is None:
            return None
        try:
            found = check_classes(task.model, task.y, weights, len(weights))
        except ValueError as error:
            raise ValueError(f"Fold {fold} cannot be fitted. {error}") from None
        weights *= found.factors[task.targets]
        return self._scheme(found.present)

    def _scheme(self, present: Flags) -> Scheme:
        kind: type[Scheme] = Binary if len(present) == 2 else self.task.model._many_classes
        return kind(present)

    def _check_time(self) -> None:
        if self.results and time.monotonic() > self._deadline:
            raise OutOfTimeError

    def run(self, params: Params, Cs: Sequence[float]) -> list[Result]:
        """The results for `params` at each of `Cs`. Those that are on record are not run again."""
        known = {result.params["C"]: result for result in self.results if result.has(params)}
        if fresh := sorted(set(Cs) - known.keys()):
            self._check_time()
            start, model = (
                time.monotonic(),
                copy.copy(self.task.model).set_params(**params | {"C": 1.0}),
            )
            check_parameters(model, model._rules)
            scores = (
                self._share(model, fresh)
                if self._can_share(model, params, fresh)
                else self._fit_each(model, fresh)
            )
            seconds = (time.monotonic() - start) / scores.size
            for C, row in zip(fresh, scores, strict=True):
                known[C] = Result(dict(sorted((params | {"C": C}).items())), row, seconds)
                self.results.append(known[C])
        return [known[C] for C in Cs]

    def farm(self, ladders: Sequence[Params], Cs: Sequence[float]) -> None:
        """Send all of each kernel's ladders to one worker, where they keep their sharing."""
        task = replace(self.task, model=copy.copy(self.task.model).set_params(device=None))
        build = partial(_trials_there, task, self._deadline - time.monotonic())
        jobs = [list(alike) for _, alike in groupby(ladders, _all_but_epsilon)]
        outcomes = self._device.farm(build, partial(_run_there, Cs), jobs)
        for job, (found, endings) in zip(jobs, outcomes, strict=True):
            self.endings |= endings
            # A value that has travelled is a copy, which `Result.has` would not know again.
            for params, results in zip(job, found, strict=False):
                self.results += [replace(each, params=each.params | params) for each in results]

    def _can_share(self, model: Any, params: Params, Cs: Sequence[float]) -> bool:
        """Whether all folds are duals on one Gram matrix, and only their outputs are asked for."""
        scaled = model.gamma == "scale" and takes_gamma(model.kernel)
        reshaped = {
            "class_weight",
            "multiclass",
            "break_ties",
            "n_landmarks",
            "probability",
        } & params.keys()
        joint = isinstance(self._schemes[0], Joint)
        return not (self.task.scorer.needs_model or scaled or reshaped or joint or Cs[-1] == np.inf)

    def _share(self, model: Any, Cs: Sequence[float]) -> Matrix:
        """The scores, by C and fold."""
        task, kernel = self.task, model._kernel_for(self.task.X, self._weights, self._team)
        if self._gram is None or self._gram.kernel != kernel:
            self._gram = None  # free it before making the next
            self._gram = Gram(
                kernel, task.X, self._team, self._budget / MEGABYTE, self._store, self._device
            )
        trainer = Trainer(
            model._formulation(),
            replace(
                model._settings(len(self._weights)),
                tol=model.tol * self.roughness,
                leniency=LENIENCY,
                deadline=self._deadline,
            ),
        )
        scheme = None if task.classes is None else self._scheme(np.bincount(task.targets) > 0)
        offset = np.median(task.targets) if scheme is None else 0
        outputs, endings = fold_outputs(
            self._gram, scheme, task.targets - offset, self._folds, np.array(Cs), trainer
        )
        if Status.TIME_LIMIT in endings:
            self._check_time()
        self.endings |= endings
        columns = [
            task.scorer.of_outputs(
                values + offset, scheme, task.classes, task.targets[test], task.weights_of(test)
            )
            for values, scheme, test in zip(outputs, self._schemes, self._folds.tests, strict=True)
        ]
        return np.column_stack(columns)

    def _fit_each(self, model: Any, Cs: Sequence[float]) -> Matrix:
        """The same from real fits, each fold's starting from its last."""
        task, scores = self.task, np.empty((len(Cs), len(self.task.splits)))
        for fold, (train, test) in enumerate(task.splits):
            fitted = copy.copy(model).set_params(warm_start=True, tol=model.tol * self.roughness)
            training = task.rows(train, train), task.y[train], task.weights_of(train)
            testing = task.rows(test, train), task.y[test], task.weights_of(test)
            for k, C in enumerate(Cs):
                self._check_time()
                scores[k, fold] = task.scorer.of_model(
                    fitted.set_params(C=C).fit(*training), *testing
                )
        return scores


def _trials_there(task: Task, seconds: float, team: Team) -> Trials:
    return Trials(task, time.monotonic() + seconds, Device(), team)


def _all_but_epsilon(params: Params) -> list[int]:
    return [id(value) for name, value in params.items() if name != "epsilon"]


def _run_there(
    Cs: Sequence[float], trials: Trials, ladders: Sequence[Params]
) -> tuple[list[list[Result]], set[Status]]:
    found = []
    with suppress(OutOfTimeError):
        for params in ladders:
            found.append(trials.run(params, Cs))
    return found, trials.endings
