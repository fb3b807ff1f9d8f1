"""An estimator that was saved from Python, and so has no preparation of its own."""

import warnings
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from widemargin.runtime.arrays import Indices
from widemargin.tables.model import TableModel
from widemargin.tables.schema import task_of
from widemargin.tables.sources import as_text
from widemargin.tables.steps import Indexed, Number, String
from widemargin.tables.table import Table
from widemargin.tables.target import Target


@dataclass(eq=False)
class BareModel(TableModel):
    """Hands numbers to the estimator as they are: by name if it knows names, or else in order."""

    @classmethod
    def around(cls, estimator: Any) -> Self:
        """The model for a fitted estimator."""
        labels = [
            as_text(label) for label in np.asarray(getattr(estimator, "classes_", [])).tolist()
        ]
        names = list(getattr(estimator, "feature_names_in_", []))
        if names:  # the columns are matched here, and handed over as an array
            warnings.filterwarnings("ignore", "X does not have valid feature names")
        return cls(estimator, [], Target(task_of(estimator), "label", labels), names)

    @property
    def classes(self) -> list[str]:
        return self.target.labels

    def predict(self, X: Any) -> Any:
        outputs = self.estimator.predict(X)
        if self.target.task == "classification":
            outputs = self.estimator.classes_.searchsorted(outputs)
        return self.target.decode(outputs)

    def target_in(self, table: Table) -> str:
        return table.match(self.target.column) or super().target_in(table)

    def _placed(self, table: Table) -> dict[str, str]:
        return {}

    def features(self, table: Table, rows: Indices | None = None) -> Any:
        rows = np.arange(len(table)) if rows is None else rows
        width = getattr(self.estimator, "n_features_in_", None)
        if table.indexed is not None and width:
            indices = 1 + np.arange(width)
            if len(beyond := np.setdiff1d(table.indexed.features, indices)):
                raise ValueError(
                    f"{table.source.path} has feature {beyond[0]}, and the model's are numbered "
                    f"from 1 to {width}. Renumber the features, or check that the model is theirs."
                )
            return Indexed("", indices, np.ones(width)).apply(table, "", rows)
        if self.columns and table.headed:
            names = [table.find(name) for name in self.columns]
        else:
            names = [name for name in table.columns if name != table.match(self.target.column)]
        if len(names) != (width or 1):
            raise ValueError(
                f"The model takes {width or 1} columns in order, and {table.source.path} has "
                f"{len(names)}. Give it those that it was fitted to, and no others."
            )
        if not width:
            return String("").apply(table, names[0], rows)
        X = np.hstack(
            [Number(name, np.nan, 0, 1, False).apply(table, name, rows) for name in names]
        )
        for row, column in np.argwhere(np.isnan(X))[:1]:
            raise table.error(names[column], rows[row], "is missing, and this model fills no gaps.")
        return X
