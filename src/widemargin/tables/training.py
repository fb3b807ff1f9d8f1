"""From a table to a model: hold rows out, prepare and tune on the rest, test, and refit on all."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from widemargin.runtime.arrays import Indices
from widemargin.tables import machines, tuning
from widemargin.tables.account import Trial, summarise
from widemargin.tables.model import TableModel, prepare
from widemargin.tables.names import listed, quoted
from widemargin.tables.reading import LABEL
from widemargin.tables.roles import choose_steps
from widemargin.tables.settings import Settings
from widemargin.tables.splits import Splitter
from widemargin.tables.steps import centre_and_scale
from widemargin.tables.table import Table
from widemargin.tables.target import Target

FEWEST_ROWS = 6


@dataclass
class Training:
    """One table and one choice of settings. `say` hears of each stage as it starts."""

    table: Table
    settings: Settings
    say: Callable[[str], object] = lambda _: None
    verbose: bool = False

    def __post_init__(self) -> None:
        table, settings = self.table, self.settings
        self.target = _target(table, settings)
        self.rows, self.truth = np.arange(len(table)), np.zeros(len(table))
        if self.target.task != "novelty":
            self.rows, self.truth = self.target.read(table, self.target.column)
        if len(self.rows) < FEWEST_ROWS:
            raise ValueError(
                f"{table.source.path} has {len(self.rows)} usable rows. To train and test, at "
                f"least {FEWEST_ROWS} are needed."
            )
        self.roles = _roles(table, settings, self.target)
        self.template = machines.make_estimator(settings, self.target)
        tuning.scoring(settings, self.template, len(self.target.labels))
        classes = np.zeros(len(table), int)
        if self.target.labels:
            classes[self.rows] = self.target.encode(self.truth[self.rows])
        self.splitter = Splitter.of(table, self.rows, classes, settings)

    def run(self) -> tuple[TableModel, Trial]:
        """The model of all the rows, and the trial that its error is estimated from."""
        learnt, held = self.splitter.hold_out(self.rows, self.settings.holdout)
        if not len(held):
            raise ValueError("No row is held out. Raise --holdout, or check that --task is right.")
        tried, X, y, _ = self._prepare(learnt)
        self.say(f"Training on {len(learnt):,} rows, with {len(held):,} held out")
        search = self._search(tried, X, y, learnt)
        given = machines.given_parameters(self.settings, self.target)
        chosen = {k: v for k, v in search.best_params_.items() if k not in given} if search else {}
        self._fit(tried, chosen, X, y)
        X_test = tried.features(self.table, held)
        trial = Trial(
            tried, search, X, y, self.truth[learnt], X_test, self.truth[held], tried.predict(X_test)
        )
        self.say(f"Refitting on all {len(self.rows):,} rows")
        model, X, y, left_out = self._prepare(self.rows)
        self._fit(model, chosen, X, y)
        model.summary = summarise(
            model, trial, self.table, self.truth[self.rows], self.splitter, left_out
        )
        return model, trial

    def _prepare(self, rows: Indices) -> tuple[TableModel, Any, Any, dict[str, str]]:
        """An unfitted model whose every statistic comes from `rows`, and their X and y."""
        table, settings, target = self.table, self.settings, self.target
        if target.task == "regression":
            centre, scale = centre_and_scale(self.truth[rows])
            target = replace(target, centre=centre, scale=scale)
        steps, left_out = choose_steps(
            table,
            rows,
            self.roles,
            scale=settings.scale and not settings.image_shape,
            strings="spectrum" in (settings.kernel or "").lower(),
        )
        left_out.pop(target.column, None)
        estimator = machines.make_estimator(settings, target)
        X = prepare(steps, table, [step.column for step in steps], rows)
        y = None if target.task == "novelty" else target.encode(self.truth[rows])
        model = TableModel(
            estimator, steps, target, list(table.columns), table.source.conventions()
        )
        return model, X, y, left_out

    def _search(self, model: TableModel, X: Any, y: Any, rows: Indices) -> Any:
        fixed = machines.given_parameters(self.settings, model.target)
        folds = partial(self._folds, rows, y)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FitFailedWarning)
            warnings.filterwarnings("ignore", "One or more of the test scores|y_pred contains")
            return tuning.search(
                model.estimator,
                fixed,
                X,
                y,
                folds,
                self.settings,
                self.verbose,
                self.table.source.note,
            )

    def _folds(self, rows: Indices, y: Any) -> Any:
        """The folds that can be learnt from. R² needs two rows in each."""
        count = max(2, min(self.settings.folds, len(rows) // 2))
        folds = [f for f in self.splitter.folds(rows, count) if len(np.unique(y[f[0]])) > 1]
        if not folds:
            raise ValueError("The target varies too little to tune on. Give --C and --gamma.")
        return folds

    def _fit(self, model: TableModel, chosen: dict[str, Any], X: Any, y: Any) -> None:
        estimator = model.estimator.set_params(**chosen)
        if shape := self.settings.image_shape:
            estimator = machines.with_shifts(estimator, shape, X.shape[-1])
        model.estimator = estimator.fit(X, y)


def _target(table: Table, settings: Settings) -> Target:
    if settings.task == "novelty" or settings.machine in machines.ESTIMATORS["novelty"]:
        if settings.target or settings.task not in (None, "novelty"):
            raise ValueError("Finding novelties takes no target. Give that column to --ignore.")
        return Target("novelty", "", [])
    name = settings.target or (LABEL if table.indexed is not None else None)
    if name is None:
        raise ValueError(
            "Name the column to predict with --target, which also takes a number or 'last'. "
            f"{table.source.path} has {listed(table.columns)}."
        )
    return Target.of(table, table.find(name), settings.task)


def _roles(table: Table, settings: Settings, target: Target) -> dict[str, str]:
    roles = {target.column: "it is the target"}
    for role, names in {
        "it is ignored": settings.ignore,
        "number": settings.numeric,
        "category": settings.categorical,
        "text": settings.text,
    }.items():
        for name in map(table.find, names):
            if roles.setdefault(name, role) != role:
                raise ValueError(f"The column {quoted(name)} is given two uses. Choose one.")
    for column in filter(None, [settings.group, settings.time]):
        roles.setdefault(table.find(column), "it splits the rows")
    if table.indexed is not None:
        roles.setdefault(LABEL, "it is ignored")
    return dict.fromkeys(table.columns if settings.image_shape else [], "number") | roles
