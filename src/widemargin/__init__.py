"""Support vector machines that are fast, exact and honest about how well they generalise.

Names load on first use: scikit-learn alone takes a second to import.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from widemargin import kernels, plot, theory
    from widemargin.estimators import (
        LSSVC,
        LSSVR,
        SVC,
        SVDD,
        SVR,
        LinearSVC,
        LinearSVR,
        NuSVC,
        NuSVR,
        OneClassSVM,
        VirtualSVC,
        image_shifts,
    )
    from widemargin.selection import SVCCV, SVRCV, regularization_path
    from widemargin.storage import load, load_libsvm, save, save_libsvm, to_onnx

__version__ = "0.1.0"
__all__ = [
    "LSSVC",
    "LSSVR",
    "SVC",
    "SVCCV",
    "SVDD",
    "SVR",
    "SVRCV",
    "LinearSVC",
    "LinearSVR",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "VirtualSVC",
    "image_shifts",
    "kernels",
    "load",
    "load_libsvm",
    "plot",
    "regularization_path",
    "save",
    "save_libsvm",
    "theory",
    "to_onnx",
]

_SUBMODULES = {"kernels", "plot", "theory"}
_HOMES = dict.fromkeys(["SVCCV", "SVRCV", "regularization_path"], "selection")
_HOMES |= dict.fromkeys(["load", "load_libsvm", "save", "save_libsvm", "to_onnx"], "storage")


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in __all__:
        return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'estimators')}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
