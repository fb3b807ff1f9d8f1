"""LIBSVM's model file: a field a line, then `SV`, and then a support vector a line."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from widemargin.formats.atomic import PathLike, replacing
from widemargin.formats.libsvm_data import LibsvmData, format_rows, join, parse_rows
from widemargin.formats.libsvm_model import (
    CLASSIFIERS,
    KERNEL_TYPES,
    LARGEST_INTEGER,
    SVM_TYPES,
    LibsvmModel,
    kernel_type,
    pair_numbers,
)
from widemargin.formats.text import Line, read_lines
from widemargin.kernels import Kernel, Linear
from widemargin.kernels.external import Precomputed
from widemargin.machines.expansion import Expansion
from widemargin.machines.multiclass import OneVsOne
from widemargin.machines.probability import Calibration
from widemargin.runtime.arrays import Indices, Matrix, Vector

MARKS = 10
_FIELDS = {"svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"}
_FIELDS |= {"label", "probA", "probB", "prob_density_marks", "nr_sv"}


def write_model(model: LibsvmModel, path: PathLike) -> None:
    """Unlike LIBSVM, this keeps every digit of the support vectors."""
    count, classifies = len(model.labels), model.svm_type in CLASSIFIERS
    if classifies and count > 1:
        model = model.reordered(np.arange(count))
    expansion, calibration = model.expansion, model.calibration
    kernel, coefficients = expansion.kernel, expansion.coefficients
    name, params = kernel_type(kernel)
    fields: dict[str, Any] = {
        **params,
        "nr_class": count if classifies else 2,
        "total_sv": len(expansion.support),
        "rho": 0.0 - expansion.intercepts,
        "label": model.labels if classifies else None,
        "probA": -calibration.slopes if calibration else model.noise,
        "probB": -calibration.shifts if calibration else None,
        "prob_density_marks": model.marks,
        "nr_sv": np.bincount(model.owners, minlength=count) if classifies else None,
    }
    header = [f"svm_type {model.svm_type}", f"kernel_type {name}"]
    header += [f"{key} {_words(np.ravel(v))}".strip() for key, v in fields.items() if v is not None]
    if count > 2:
        table = OneVsOne(np.ones(count, bool)).dual_coef(coefficients, model.owners)
    else:
        table = coefficients.toarray()
    if isinstance(kernel, Precomputed):
        rows, features = csr_array(1.0 * model.features[expansion.support, None]), np.zeros(1, int)
    else:
        rows, features = csr_array(expansion.vectors), model.features
    with replacing(path) as file:
        file.write("\n".join([*header, "SV\n"]).encode())
        file.writelines(format_rows(map(_words, table.T), rows, features))


def _words(numbers: Vector) -> str:
    return " ".join(f"{number:.17g}" for number in numbers.tolist())


class _Header:
    """The fields, each checked as it is asked for."""

    def __init__(self, path: PathLike, lines: Iterator[Line]) -> None:
        self._path, self.lines = path, dict[str, Line]()
        for line in lines:
            if (name := line.text.split()[0]) == "SV":
                return
            if name.startswith("PK\x03\x04"):
                raise ValueError(f"{path} is not a LIBSVM model. Try `widemargin predict`.")
            if name not in _FIELDS:
                raise line.error(0, "{} is not a field of a LIBSVM model. Is this the model file?")
            if self.lines.setdefault(name, line) is not line:
                raise line.error(0, "{} is given twice.")
        raise ValueError(f"{path} ends before the line 'SV'. It is cut short, or is not a model.")

    def _line(self, name: str) -> Line:
        if name not in self.lines:
            raise ValueError(f"{self._path} lacks the field {name!r}, which this model needs.")
        return self.lines[name]

    def word(self, name: str, options: Collection[str]) -> str:
        line = self._line(name)
        if (word := " ".join(line.text.split()[1:])) not in options:
            raise line.error(1, f"{name} must be one of {', '.join(options)}, not {{}}.")
        return word

    def numbers(self, name: str, count: int, least: float = -math.inf) -> Vector:
        values = np.array(self._line(name).numbers(count, skip=1))
        if (values < least).any():
            raise self._line(name).error(1 + int(values.argmin()), f"{{}} is below {least}.")
        return values

    def integers(self, name: str, count: int, least: int = 0) -> Indices:
        values = self.numbers(name, count, least)
        if (bad := (values % 1 != 0) | (values > LARGEST_INTEGER)).any():
            raise self._line(name).error(1 + int(bad.argmax()), "{} is not a 32-bit integer.")
        return values.astype(np.intp)

    def kernel(self) -> Kernel:
        kind, names = KERNEL_TYPES[self.word("kernel_type", KERNEL_TYPES)]
        readers: dict[str, Any] = {
            "degree": lambda: self.integers("degree", 1),
            "gamma": lambda: self.numbers("gamma", 1, least=0),
            "coef0": lambda: self.numbers("coef0", 1),
        }
        return kind(**{name: readers[name]().item() for name in names})


def read_model(path: PathLike) -> LibsvmModel:
    """A model from any release of LIBSVM. An error gives the line and the column."""
    lines = read_lines(path)
    header = _Header(path, lines)
    svm_type, kernel = header.word("svm_type", SVM_TYPES), header.kernel()
    classifies = svm_type in CLASSIFIERS
    count = header.integers("nr_class", 1, least=1).item() if classifies else 2
    pairs = math.comb(count, 2)
    intercepts = 0.0 - header.numbers("rho", pairs)
    rows = _support_vectors(path, lines, count - 1, header.integers("total_sv", 1).item())
    if not classifies:
        model = _assemble(path, svm_type, kernel, rows, csr_array(rows.y.T), intercepts)
        if svm_type == "one_class" and "prob_density_marks" in header.lines:
            return replace(model, marks=header.numbers("prob_density_marks", MARKS))
        if svm_type != "one_class" and "probA" in header.lines:
            return replace(model, noise=header.numbers("probA", 1).item())
        return model
    labels, sizes = (
        header.integers("label", count, -LARGEST_INTEGER),
        header.integers("nr_sv", count),
    )
    if len(set(labels)) < count:
        raise header.lines["label"].error(1, "the labels must all differ.")
    if sizes.sum() != len(rows.y):
        raise header.lines["nr_sv"].error(1, f"these must add up to total_sv, {len(rows.y)}.")
    owners, calibration = np.arange(count).repeat(sizes), None
    if header.lines.keys() & {"probA", "probB"}:
        calibration = Calibration(-header.numbers("probA", pairs), -header.numbers("probB", pairs))
    model = _assemble(path, svm_type, kernel, rows, _by_pair(rows.y, owners, count), intercepts)
    return replace(model, labels=labels.astype(np.int64), owners=owners, calibration=calibration)


def _support_vectors(path: PathLike, lines: Iterable[Line], width: int, total: int) -> LibsvmData:
    def whole(line: Line) -> Line:
        if not line.text.endswith("\n"):
            problem = "the file looks cut short. If this line is whole, add a line end to it."
            raise line.error(len(line.text.split()), problem)
        return line

    none = LibsvmData(csr_array((0, 1)), np.empty((0, width)), np.ones(1, np.int64))
    rows = join(list(parse_rows(map(whole, lines), width)) or [none])
    if len(rows.y) != total:
        raise ValueError(
            f"{path} has {len(rows.y)} support vectors, but its total_sv is {total}. "
            "It is cut short or altered."
        )
    return rows


def _by_pair(table: Matrix, owners: Indices, count: int) -> csr_array:
    """From a column for each class but a vector's own, to a row for each pair of classes."""
    vector, column = table.nonzero()
    machine = pair_numbers(count)[owners[vector], column + (column >= owners[vector])]
    return csr_array((table[vector, column], (machine, vector)), (math.comb(count, 2), len(table)))


def _assemble(
    path: PathLike,
    svm_type: str,
    kernel: Kernel,
    rows: LibsvmData,
    coefficients: csr_array,
    intercepts: Vector,
) -> LibsvmModel:
    vectors, features, support = rows.X, rows.features, np.arange(len(rows.y))
    if isinstance(kernel, Precomputed):
        features, support = np.unique(rows.sample_numbers(path), return_inverse=True)
        vectors = np.empty((0, 0))
    weights = csr_array(coefficients @ vectors).sorted_indices() if type(kernel) is Linear else None
    expansion = Expansion(kernel, vectors, support, coefficients, intercepts, np.float64, weights)
    return LibsvmModel(svm_type, expansion, features)
