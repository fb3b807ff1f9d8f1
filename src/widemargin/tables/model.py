"""An estimator together with the preparation that turns a table's rows into its input."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from scipy import sparse

from widemargin.runtime.arrays import Indices
from widemargin.tables.layout import Conventions
from widemargin.tables.names import listed, suggestion
from widemargin.tables.schema import check_agreement, restore
from widemargin.tables.steps import STEPS, Indexed, Step, String
from widemargin.tables.table import Table
from widemargin.tables.target import Target

SCHEMA = 1
"""The version of the state, which docs/command-line.md describes."""

WIDEST_DENSE = 256
"""Beyond this many features, categories and words are kept as a sparse matrix."""


def prepare(steps: Sequence[Step], table: Table, names: Sequence[str], rows: Indices) -> Any:
    """The features of `rows`. Each step reads the column of the corresponding name."""
    blocks = [step.apply(table, name, rows) for step, name in zip(steps, names, strict=True)]
    if isinstance(steps[0], String):
        return blocks[0]
    if sum(step.width for step in steps) > WIDEST_DENSE and any(map(sparse.issparse, blocks)):
        return sparse.hstack([sparse.csr_matrix(block) for block in blocks], format="csr")
    return np.hstack([block.toarray() if sparse.issparse(block) else block for block in blocks])


@dataclass(eq=False)
class TableModel:
    """What `widemargin train` makes."""

    estimator: Any
    steps: list[Step]
    target: Target
    columns: list[str]
    """All the training file's columns, in order, by which a file with no header is read."""
    conventions: Conventions = field(default_factory=Conventions)
    summary: dict[str, Any] = field(default_factory=dict)
    """An account of the training. Predictions do not depend on it."""

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of the estimator's scores and probabilities."""
        return list(self.target.decode(self.estimator.classes_))

    @property
    def pairwise(self) -> bool:
        """Whether the decision values are one for each pair of classes, and not for each class."""
        settings = self.estimator.get_params().items()
        return any(k.endswith("decision_function_shape") and v == "ovo" for k, v in settings)

    def features(self, table: Table, rows: Indices | None = None) -> Any:
        """The estimator's input for some rows of a table, or for all."""
        rows = np.arange(len(table)) if rows is None else rows
        return prepare(self.steps, table, self._locate(table), rows)

    def predict(self, X: Any) -> Any:
        """The original labels, or numbers in the target's own units, for these `features`."""
        return self.target.decode(self.estimator.predict(X))

    def target_in(self, table: Table) -> str:
        """The column with the true values."""
        name = self._placed(table).get(self.target.column) or table.match(self.target.column)
        if name is None:
            raise ValueError(
                f"{table.source.path} has no column {self.target.column!r} with the true values. "
                "Name it with --target."
            )
        return name

    def _placed(self, table: Table) -> dict[str, str]:
        """For a file with no header, its name for each of the training file's columns."""
        if table.headed:
            return {}
        unlabelled = [name for name in self.columns if name != self.target.column]
        for names in self.columns, unlabelled:
            if len(names) == len(table.columns):
                return dict(zip(names, table.columns, strict=True))
        raise ValueError(
            f"{table.source.path} has no header and {len(table.columns)} columns. The model needs "
            f"a header, or else these {len(unlabelled)} in order: {listed(unlabelled)}."
        )

    def _locate(self, table: Table) -> list[str]:
        indexed = isinstance(self.steps[0], Indexed)
        if indexed != (table.indexed is not None):
            wanted = "LIBSVM's format" if indexed else "a table with columns"
            raise ValueError(
                f"The model was trained on {wanted}, which {table.source.path} is not."
            )
        if indexed:
            return [""]
        placed = self._placed(table)
        found = {s.column: placed.get(s.column) or table.match(s.column) for s in self.steps}
        if absent := [column for column, name in found.items() if name is None]:
            spare = sorted(table.columns.keys() - set(found.values()))
            hint = suggestion(absent[0], spare) if spare else ""
            raise ValueError(
                f"{table.source.path} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, "
                f"which the model needs. {hint if hint.endswith('?') else ''}".strip()
            )
        return [name for name in found.values() if name is not None]

    def to_state(self) -> dict[str, Any]:
        """Everything but the estimator, in JSON's types and NumPy arrays."""

        def stored(record: Any) -> dict[str, Any]:
            return {each.name: getattr(record, each.name) for each in fields(record)}

        return {
            "schema": SCHEMA,
            "columns": self.columns,
            "conventions": stored(self.conventions),
            "target": stored(self.target),
            "steps": [{"kind": step.kind, **stored(step)} for step in self.steps],
            "summary": self.summary,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], estimator: Any) -> Self:
        """The model that `to_state` described. Any other state raises ValueError."""
        try:
            if state["schema"] != SCHEMA:
                raise ValueError(
                    f"The preparation has schema {state['schema']!r}, and this release reads "
                    f"{SCHEMA}. Upgrade widemargin."
                )
            steps = [
                restore(STEPS[step["kind"]], {k: v for k, v in step.items() if k != "kind"})
                for step in state["steps"]
            ]
            parts = {"steps": steps, "target": restore(Target, state["target"])}
            parts["conventions"] = restore(Conventions, state["conventions"])
            given = {"columns": state["columns"], "summary": state["summary"]}
            model = restore(cls, {"estimator": estimator} | parts | given)
            check_agreement(steps, model.target, estimator)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"The preparation is damaged ({error!r}). Train again.") from None
        return model
