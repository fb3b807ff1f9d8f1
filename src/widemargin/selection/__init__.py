"""Choosing settings by cross-validation, with the work shared among folds and settings."""

from widemargin.selection.path import RegularizationPath, regularization_path
from widemargin.selection.search import SVCCV, SVRCV

__all__ = ["SVCCV", "SVRCV", "RegularizationPath", "regularization_path"]
