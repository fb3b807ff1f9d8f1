"""LIBSVM's five problems, from a data file's rows to its kind of model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.cli.libsvm_outputs import predict, with_probabilities
from widemargin.formats.libsvm_data import LibsvmData
from widemargin.formats.libsvm_model import CLASSIFIERS, LibsvmModel
from widemargin.gram import Gram
from widemargin.kernels import Kernel
from widemargin.kernels.external import Precomputed
from widemargin.kernels.linear import recentred
from widemargin.machines import formulations
from widemargin.machines.expansion import Expansion
from widemargin.machines.fit import Fit
from widemargin.machines.multiclass import Binary, OneVsOne
from widemargin.machines.probability import Calibration, assign_folds
from widemargin.machines.training import Batch, Machines, Trainer
from widemargin.runtime.arrays import Data, Indices, Matrix, Vector
from widemargin.runtime.team import Team
from widemargin.solvers import Dual, Settings, Status


@dataclass(frozen=True)
class Task:
    """What svm-train's flags ask for."""

    svm_type: str
    kernel: Kernel
    C: float
    nu: float
    epsilon: float
    class_weights: Mapping[float, float]
    probability: bool
    settings: Settings
    cache_size: float
    team: Team
    warn: Callable[[str], None]

    def dual(self, targets: Matrix, weights: Matrix) -> Dual:
        """The formulation."""
        match self.svm_type:
            case "c_svc":
                return formulations.hinge(targets, self.C * weights)
            case "nu_svc":
                return formulations.nu_margin(targets, weights, self.nu)
            case "one_class":
                return formulations.one_class(weights, self.nu)
            case "epsilon_svr":
                return formulations.tube(targets, self.C * weights, self.epsilon)
        return formulations.nu_tube(targets, self.C * weights, self.nu)


@dataclass(frozen=True)
class Problem:
    """A task with its data, any rows of which can be trained on."""

    task: Task
    data: LibsvmData
    samples: NDArray[np.int64] | None
    """Under a precomputed kernel, each row's sample number."""

    @classmethod
    def of(cls, task: Task, data: LibsvmData, path: str) -> Self:
        """The problem for the file at `path`."""
        precomputed = isinstance(task.kernel, Precomputed)
        return cls(task, data, data.sample_numbers(path) if precomputed else None)

    def train(self, rows: Indices) -> tuple[LibsvmModel, int]:
        """The model for some of the rows, and the solver's steps."""
        if self.task.svm_type in CLASSIFIERS:
            return self._classify(rows)
        y, gram = self.data.y[rows], self._gram(rows)
        middle = 0.0 if self.task.svm_type == "one_class" else float(np.median(y))
        batch = Batch.on_all_rows(y - middle, np.ones(len(rows)))
        machine = Trainer(self.task.dual, self.task.settings)(gram.view(), batch)
        machine = replace(machine, intercepts=machine.intercepts + middle)
        return self._model(gram, [machine], np.zeros(1), rows)[:2]

    def held_out(self, count: int) -> Vector:
        """Each row's prediction by a model that did not see its fold. Folds are stratified."""
        y = self.data.y
        if len(y) < 2:
            raise ValueError("Cross-validation needs at least two rows.")
        order, count = np.random.default_rng(0).permutation(len(y)), min(count, len(y))
        if self.task.svm_type in CLASSIFIERS:
            order = order[y[order].argsort(kind="stable")]
        predictions = np.empty(len(y))
        for fold in range(count):
            test = order[fold::count]
            model, _ = self.train(np.setdiff1d(order, test))
            tested = model, self.data.take(test), self.task.team
            # Under -b 1, LIBSVM scores the likeliest class and not the votes.
            predictions[test] = (
                with_probabilities(*tested)[1] if model.calibration else predict(*tested)
            )
        return predictions

    def _classify(self, rows: Indices) -> tuple[LibsvmModel, int]:
        task = self.task
        y = self.data.y[rows].astype(np.int64)
        names, first, labels = np.unique(y, return_index=True, return_inverse=True)
        order = np.array([1, 0]) if names.tolist() == [-1, 1] else first.argsort()
        names, labels = names[order], order.argsort()[labels]
        if len(names) == 1:
            return self._constant(names), 0
        factors = np.array([task.class_weights.get(name, 1.0) for name in names.tolist()])
        if np.count_nonzero(factors) < 2:
            raise ValueError("-w leaves fewer than two classes with a weight above 0.")
        if task.svm_type == "nu_svc":
            sizes = np.bincount(labels)
            formulations.check_nu(task.nu, sizes.min(), sizes.max(), "Lower -n.")
        kept = factors[labels] > 0
        rows, labels, weights = rows[kept], labels[kept], factors[labels[kept]]
        gram, scheme = self._gram(rows), (Binary if len(names) == 2 else OneVsOne)(factors > 0)
        # Binary's machine favours its second class, and LIBSVM's its first.
        sides = 1 - labels if len(names) == 2 else labels
        folds = assign_folds(gram.kernel, gram.X, sides, weights) if task.probability else None
        machines = scheme.fit(gram, sides, weights, Trainer(task.dual, task.settings, folds))
        model, steps, support = self._model(gram, machines, scheme.constants, rows)
        model = replace(model, labels=names, owners=labels[support])
        if task.probability:
            duels = OneVsOne(scheme.present).held_out_duels(machines, labels)
            model = replace(model, calibration=Calibration.fit(duels, len(names), task.team))
        return model, steps

    def _gram(self, rows: Indices) -> Gram:
        task, data = self.task, self.data.take(rows)
        X: Data = data.X if self.samples is None else data.kernel_columns(self.samples[rows])
        kernel = task.kernel if task.svm_type == "one_class" else recentred(task.kernel, X)
        return Gram(kernel, X, task.team, task.cache_size)

    def _model(
        self, gram: Gram, machines: list[Machines], constants: Vector, rows: Indices
    ) -> tuple[LibsvmModel, int, Indices]:
        """The model, the steps, and which of the `rows` are support vectors."""
        fit = Fit.join(gram, machines, constants, np.arange(len(rows)), np.arange(len(rows)))
        if fit.status is Status.UNBOUNDED:
            raise ValueError(f"Training failed, because {fit.status.value}. Use a smaller -c.")
        if fit.status is not Status.OPTIMAL:
            self.task.warn(f"training stopped because {fit.status.value}.")
        expansion, features = fit.expansion.unshifted(), self.data.features
        if self.samples is not None:
            features, places = np.unique(self.samples[rows[expansion.support]], return_inverse=True)
            expansion = replace(expansion, support=places)
        model = LibsvmModel(self.task.svm_type, expansion, features)
        return model, int(fit.steps.sum()), fit.expansion.support

    def _constant(self, labels: NDArray[np.int64]) -> LibsvmModel:
        """The model of a single class, which has no machines."""
        nothing, none = csr_array((0, 0)), np.empty(0)
        expansion = Expansion(self.task.kernel, nothing, np.arange(0), nothing, none, np.float64)
        calibration = Calibration(none, none) if self.task.probability else None
        return LibsvmModel(
            self.task.svm_type, expansion, labels[:0], labels, calibration=calibration
        )
