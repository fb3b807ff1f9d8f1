"""Fitted estimators in files: widemargin's own format, LIBSVM's, and ONNX."""

from widemargin.storage.libsvm import load_libsvm, save_libsvm
from widemargin.storage.native import load, save
from widemargin.storage.onnx import to_onnx

__all__ = ["load", "load_libsvm", "save", "save_libsvm", "to_onnx"]
