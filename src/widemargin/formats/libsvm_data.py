"""LIBSVM's data format: on each line a label, and then `index:value` for what is not zero."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack

from widemargin.formats.atomic import PathLike
from widemargin.formats.text import INDEX, NUMBER, Line, advice, is_number, read_lines
from widemargin.runtime.arrays import Indices, Matrix, Vector

CHUNK_CHARACTERS = 2**20
"""Text that is parsed at once: fewer calls, against the memory that its words take."""

_PAIRS = re.compile(rf"(?:{INDEX}:{NUMBER}(?:\s++|\Z))*+")
_QUERY = re.compile(r"qid:[0-9]+(?:\s+|\Z)")


class LibsvmData(NamedTuple):
    """Rows and labels. Only an index that occurs has a column, so a huge one costs nothing."""

    X: csr_array
    y: Vector
    features: NDArray[np.int64]
    """The file's own index of each column, in rising order."""

    def over(self, features: NDArray[np.int64]) -> csr_array:
        """The rows with a column for each of these rising indices. Other entries are dropped."""
        X, known = self.X, np.isin(self.features, features)
        X = X if known.all() else X[:, known.nonzero()[0]]
        columns = np.searchsorted(features, self.features[known]).astype(X.indices.dtype)
        return csr_array((X.data, columns[X.indices], X.indptr), (X.shape[0], len(features)))

    def take(self, rows: Indices) -> "LibsvmData":
        """Some of the rows."""
        return LibsvmData(self.X[rows], self.y[rows], self.features)

    def sample_numbers(self, path: PathLike) -> NDArray[np.int64]:
        """For a precomputed kernel, the number that each row has under index 0."""
        numbers = self.over(np.zeros(1, np.int64)).toarray().ravel()
        if (bad := (numbers < 1) | (numbers % 1 != 0) | (numbers > 2**53)).any():
            raise ValueError(
                f"{path}, row {bad.argmax() + 1}: under a precomputed kernel, each row needs "
                "0:N, where N is its sample number, counted from 1."
            )
        return np.asarray(numbers, np.int64)

    def kernel_columns(self, samples: NDArray[np.int64]) -> Matrix:
        """For a precomputed kernel, each row's values against these sample numbers."""
        wanted, places = np.unique(samples, return_inverse=True)
        if len(missing := np.setdiff1d(wanted, self.features)):
            raise ValueError(
                f"No row has index {missing[0]}, the kernel's value against that sample. "
                "Under a precomputed kernel, write out every value, zeros included."
            )
        return np.ascontiguousarray(self.over(wanted).toarray()[:, places])


def read_libsvm(path: PathLike) -> LibsvmData:
    """A whole file, which may be compressed. An error gives the line and the column."""
    if not (chunks := list(parse_examples(read_lines(path)))):
        raise ValueError(f"{path} has no rows. Each should be a line such as '1 3:0.5 7:2'.")
    return join(chunks)


def parse_examples(lines: Iterable[Line]) -> Iterator[LibsvmData]:
    """A data file's lines in pieces of bounded size, each with its own `features`."""
    return (chunk._replace(y=chunk.y[:, 0]) for chunk in parse_rows(lines, 1))


def join(chunks: Sequence[LibsvmData]) -> LibsvmData:
    """One piece after another."""
    features = np.unique(np.concatenate([chunk.features for chunk in chunks]))
    features = features if len(features) else np.ones(1, np.int64)  # rows of nothing but zeros
    X = csr_array(vstack([chunk.over(features) for chunk in chunks], "csr"))
    return LibsvmData(X, np.concatenate([chunk.y for chunk in chunks]), features)


def parse_rows(lines: Iterable[Line], leading: int) -> Iterator[LibsvmData]:
    """Lines with some `leading` numbers before their pairs. `y` has a column for each."""
    chunk, size = [], 0
    for line in lines:
        chunk.append(line)
        if (size := size + len(line.text)) > CHUNK_CHARACTERS:
            yield _parse(chunk, leading)
            chunk, size = [], 0
    if chunk:
        yield _parse(chunk, leading)


def _parse(lines: list[Line], leading: int) -> LibsvmData:
    """Check and convert many lines at once. Only a bad one is walked word by word."""
    start = re.compile(rf"\s*+((?:{NUMBER}(?:\s++|\Z)){{{leading}}})(?:{_QUERY.pattern})?")
    heads, tails = [], []
    for line in lines:
        head = start.match(line.text)
        if not (head and _PAIRS.fullmatch(tail := line.text[head.end() :])):
            raise _diagnose(line, leading)
        heads.append(head[1])
        tails.append(tail)
    y: Matrix = np.array(" ".join(heads).split(), float).reshape(len(lines), leading)
    words = " ".join(tails).replace(":", " ").split()
    features, columns = np.unique(np.array(words[::2], np.int64), return_inverse=True)
    ends = np.cumsum([0, *(tail.count(":") for tail in tails)], dtype=np.int32)
    entries = np.array(words[1::2], float), columns.astype(np.int32), ends
    X = csr_array(entries, (len(lines), len(features)))
    X.sort_indices()
    rows = np.arange(len(lines)).repeat(np.diff(ends))
    bad = np.asarray(~np.isfinite(y).all(axis=1))
    bad[rows[~np.isfinite(X.data)]] = True
    bad[rows[1:][(np.diff(X.indices) == 0) & (np.diff(rows) == 0)]] = True
    if bad.any():
        raise _diagnose(lines[bad.argmax()], leading)
    X.eliminate_zeros()
    return LibsvmData(X, y, features)


def _diagnose(line: Line, leading: int) -> ValueError:
    """The first thing that is wrong with a line."""
    seen = set()
    for k, word in enumerate(line.text.split()):
        index, colon, value = word.partition(":")
        if k < leading:
            if not is_number(word):
                hint = advice(word) if "," in word else ""
                hint = hint or " A line looks like '1 3:0.5 7:2', with a numeric label first."
                return line.error(k, f"expected a finite number, but found {{}}.{hint}")
        elif k == leading and _QUERY.fullmatch(word):
            continue
        elif not colon:
            return line.error(k, "expected index:value, with no spaces in it, but found {}.")
        elif not re.fullmatch(INDEX, index):
            return line.error(k, "the index in {} must be a whole number of up to 18 digits.")
        elif not is_number(value):
            return line.error(k, f"the value in {{}} is not a finite number.{advice(value)}")
        elif int(index) in seen:
            return line.error(k, f"{{}} repeats index {int(index)}. Keep one of the two.")
        else:
            seen.add(int(index))
    return line.error(leading, f"expected {leading} numbers at the start of the line.")


def format_rows(
    heads: Iterable[str], X: csr_array, features: NDArray[np.int64], style: str = "%d:%r "
) -> Iterator[bytes]:
    """A line for each row: its head, and its stored entries. By default no digit is lost."""
    ends, indices = X.indptr.tolist(), features[X.indices]
    for head, start, stop in zip(heads, ends[:-1], ends[1:], strict=True):
        cells = [0] * (2 * (stop - start))
        cells[::2], cells[1::2] = indices[start:stop].tolist(), X.data[start:stop].tolist()
        pairs = (style * (stop - start) % tuple(cells)).replace(".0 ", " ")
        yield f"{head} {pairs}\n".encode()
