"""How the names of columns, and the words in them, are matched."""

import re
import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

MOST_LISTED, LONGEST_QUOTED = 12, 60


def fold(name: str) -> str:
    """A name without its letter case, or its choice of spaces, hyphens and underscores.

    >>> fold(" Body  Mass") == fold("body_mass")
    True
    """
    return re.sub(r"(?<=\w)-(?=\w)|[\s_]+", " ", _plain(name)).strip().casefold()


def word_key(word: str) -> str:
    """What all the spellings of one category share.

    Letter case counts only in codes of one or two letters, such as the genotypes Aa and AA.

    >>> [word_key(word) for word in ["New  York", "+1.0", "Aa", "NO"]]
    ['new york', '1', 'Aa', 'no']
    """
    word = " ".join(_plain(word).split())
    if whole := re.fullmatch(r"(?:\+|(-))?(0|[1-9]\d*)(?:[.,]00?)?", word):
        return (whole[1] or "") + whole[2]
    if re.fullmatch(r"-?\d+,\d{1,2}", word):
        return word.replace(",", ".")
    return word.casefold() if len(word) > 2 or word.casefold() == "no" else word


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\u2019", "'").replace("\u200b", "")


def quoted(text: str) -> str:
    """A user's text, fit for a message."""
    return repr(text if len(text) <= LONGEST_QUOTED else text[:LONGEST_QUOTED] + "...")


def listed(texts: Iterable[str]) -> str:
    """The first few texts, quoted."""
    first = [quoted(text) for text in islice(texts, MOST_LISTED + 1)]
    return ", ".join(first[:MOST_LISTED]) + ", ..." * (len(first) > MOST_LISTED)


def suggestion(name: str, names: Iterable[str]) -> str:
    """A sentence with the nearest of `names`, or else with the first few."""
    folded = {fold(each): each for each in names}
    if near := get_close_matches(fold(name), folded, n=1):
        return f"Did you mean {quoted(folded[near[0]])}?"
    return f"There are: {listed(folded.values())}."
