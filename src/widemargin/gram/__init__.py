"""One kernel bound to one data set. It owns the precision, the memory and the threads."""

from widemargin.gram.matrix import Gram
from widemargin.gram.view import GramView

__all__ = ["Gram", "GramView"]
