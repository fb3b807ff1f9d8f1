"""Kernels on strings."""

import functools
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.kernels.base import Kernel
from widemargin.kernels.linear import Linear
from widemargin.kernels.points import Points, WrappedPoints
from widemargin.runtime.arrays import Data, Indices, Precision, Vector
from widemargin.runtime.parameters import COUNT, check_parameters
from widemargin.runtime.team import Team


@dataclass(frozen=True)
class Spectrum(Kernel):
    """The inner product of two strings' counts of each substring of `k` characters.

    >>> Spectrum(k=2)(["abab"], ["ab", "bab", "a"])
    array([[2., 3., 0.]])
    """

    k: int = 3

    def __post_init__(self) -> None:
        check_parameters(self, {"k": COUNT})

    @property
    def takes_text(self) -> bool:
        return True

    def prepare(self, X: Data, precision: Precision, team: Team) -> Points:
        words = _Words(X, int(self.k))
        return _SpectrumPoints(Linear().prepare(words.counts, precision, team), words, None)


def _code_points(texts: Data) -> NDArray[np.uint32]:
    return np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), "<u4")


def _places(known: NDArray[Any], values: NDArray[Any]) -> Indices:
    """Where each value stands among the sorted `known` ones, or else their count."""
    places = known.searchsorted(values)
    if len(known):
        places[known.take(places, mode="clip") != values] = len(known)
    return places


class _Words:
    """The distinct substrings of length `k` in some texts, and how often each text has each.

    Characters outside the `alphabet` all count as one more letter.
    """

    def __init__(self, texts: Data, k: int, alphabet: Indices | None = None) -> None:
        codes = _code_points(texts)
        self.k, self.alphabet = k, np.bincount(codes).nonzero()[0] if alphabet is None else alphabet
        lengths = np.fromiter(map(len, texts), np.intp, len(texts))
        ends = np.concatenate([[0], np.maximum(lengths - k + 1, 0).cumsum()])
        starts = np.arange(ends[-1]) + (lengths.cumsum() - lengths - ends[:-1]).repeat(
            np.diff(ends)
        )
        self.keys, columns = np.unique(self._keys(codes)[starts], return_inverse=True)
        shape = len(texts), len(self.keys) + 1
        self.counts = csr_array((np.ones(len(columns)), columns, ends), shape=shape).tocsc().tocsr()
        self.counts.sum_duplicates()  # which need not sort, after that round trip

    def _keys(self, codes: NDArray[np.uint32]) -> NDArray[Any]:
        """A sortable key for the word at each position: an integer, if the word fits in one."""
        base, k = len(self.alphabet) + 1, self.k
        letters = np.pad(_places(self.alphabet, np.arange(codes.max(initial=0) + 1))[codes], (0, k))
        if k * np.log2(base) < 62:
            return np.correlate(letters, base ** np.arange(k))
        windows = sliding_window_view(letters.astype(np.min_scalar_type(base)), k).copy()
        return windows.view(f"S{k * windows.itemsize}").ravel()

    def counts_in(self, texts: Data) -> csr_array:
        """How often other `texts` have each of these words. A last column takes all other words."""
        other = _Words(texts, self.k, self.alphabet)
        table, shape = other.counts, (len(texts), self.counts.shape[1])
        columns = _places(self.keys, other.keys)[table.indices]
        counts = csr_array((table.data, columns, table.indptr), shape=shape)
        counts.sum_duplicates()
        return counts


class _SpectrumPoints(WrappedPoints):
    def __init__(self, inner: Points, words: _Words, texts: Data | None) -> None:
        super().__init__(inner)
        self._words, self._texts = words, texts

    def alike(self, X: Data, team: Team) -> Self:
        return type(self)(self.inner.alike(self._words.counts_in(X), team), self._words, X)

    @functools.cached_property
    def diagonal(self) -> Vector:
        """From the texts' own words, since a word that the first texts lack still counts here."""
        if self._texts is None:
            return self.inner.diagonal
        own = _Words(self._texts, self._words.k)
        return np.asarray(own.counts.power(2).sum(axis=1))
