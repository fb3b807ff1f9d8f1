"""Python values as JSON and .npy arrays. What JSON lacks is an object with a "$" tag."""

import io
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from tokenize import TokenError
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

PLAIN_KINDS = "biufSUMm"
"""The dtypes whose bytes are only data."""


class UnstorableError(ValueError, TypeError):
    """Something that could be stored only as code."""


class Codec(NamedTuple):
    """How the objects of one class become named fields, and come back, checked."""

    tag: str
    kind: type
    write: Callable[[Any], dict[str, Any]]
    read: Callable[[dict[str, Any]], Any]


@dataclass(frozen=True)
class Spare:
    """Marks a value that prediction does not need. What it has of code is `Omitted`."""

    value: Any


@dataclass(frozen=True, repr=False)
class Omitted:
    """Stands where a saved model had a function, a splitter or some other object with code."""

    name: str

    def __repr__(self) -> str:
        return f"<{self.name}, which a model file does not hold>"

    def __call__(self, *_: object, **__: object) -> NoReturn:
        """Say how to get the real thing back."""
        raise ValueError(f"This needs {self!r}. Give it again with set_params.")


def name_of(thing: Any) -> str:
    """A function's own name, or else that of the object's class."""
    thing = getattr(thing, "func", thing)  # a functools.partial
    return str(getattr(thing, "__name__", type(thing).__name__))


class Encoder:
    """Makes JSON values, and gathers the `arrays` that they refer to."""

    def __init__(self, codecs: Sequence[Codec]) -> None:
        self._codecs = {codec.kind: codec for codec in codecs}
        self.arrays: dict[str, bytes] = {}

    def encode(self, value: Any, spare: bool = False) -> Any:
        """`value` as JSON."""
        if isinstance(value, Spare):
            return self.encode(value.value, True)
        if isinstance(value, np.bool_ | np.integer | np.floating | np.str_):
            value = float(value) if isinstance(value, np.floating) else value.item()
        if isinstance(value, float) and not math.isfinite(value):
            return {"$": "float", "value": repr(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if isinstance(value, list | tuple | range):
            items = [self.encode(item, spare) for item in value]
            return {"$": "tuple", "items": items} if isinstance(value, tuple) else items
        if isinstance(value, Mapping) and not issparse(value):
            if all(isinstance(key, str) and key != "$" for key in value):
                return {key: self.encode(item, spare) for key, item in value.items()}
            return {"$": "mapping", "items": self.encode(list(map(list, value.items())), spare)}
        count = len(self.arrays)
        try:
            tag, fields = self._describe(value, spare)
            return {"$": tag} | {name: self.encode(field) for name, field in fields.items()}
        except UnstorableError:
            if not spare:
                raise
            self.arrays = dict(list(self.arrays.items())[:count])
            return {"$": "omitted", "name": name_of(value)}

    def _describe(self, value: Any, spare: bool) -> tuple[str, dict[str, Any]]:
        inner = Spare if spare else lambda value: value
        if codec := self._codecs.get(type(value)):
            return codec.tag, codec.write(value)
        if isinstance(value, Omitted):
            return "omitted", {"name": value.name}
        if issparse(value):
            table = csr_array(value)
            parts = {"data": table.data, "indices": table.indices, "indptr": table.indptr}
            return "csr", {"shape": list(table.shape), **parts}
        if isinstance(value, np.ma.MaskedArray):
            return "masked", {"data": inner(value.data), "mask": np.ma.getmaskarray(value)}
        if isinstance(value, np.ndarray) and value.dtype.kind in PLAIN_KINDS:
            file, name = io.BytesIO(), f"arrays/{len(self.arrays)}.npy"
            npy.write_array(file, value, (1, 0), allow_pickle=False)
            self.arrays[name] = file.getvalue()
            return "array", {"member": name}
        if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
            return "objects", {"shape": list(value.shape), "items": inner(value.ravel().tolist())}
        raise UnstorableError(
            f"This model needs {name_of(value)}, and a model file holds no code. It takes "
            "widemargin's own estimators and kernels, and labels that are numbers or strings. "
            "For anything else, use pickle."
        )


class Decoder:
    """The reverse. Each array can be used once, so that references cannot multiply its size."""

    def __init__(self, codecs: Sequence[Codec], arrays: dict[str, bytes]) -> None:
        self._readers: dict[str, Callable[[dict[str, Any]], Any]] = {
            "float": lambda fields: float(fields["value"]),
            "tuple": lambda fields: tuple(fields["items"]),
            "mapping": lambda fields: dict(fields["items"]),
            "omitted": lambda fields: Omitted(str(fields["name"])),
            "csr": _sparse,
            "masked": lambda fields: np.ma.MaskedArray(fields["data"], fields["mask"]),
            "array": lambda fields: _array(arrays.pop(fields["member"])),
            "objects": lambda fields: np.fromiter(fields["items"], object).reshape(fields["shape"]),
        } | {codec.tag: codec.read for codec in codecs}

    def decode(self, value: Any) -> Any:
        """The value that some JSON stands for."""
        if isinstance(value, list):
            return [self.decode(item) for item in value]
        if not isinstance(value, dict):
            return value
        fields = {name: self.decode(field) for name, field in value.items() if name != "$"}
        if "$" in value and value["$"] not in self._readers:
            raise ValueError(f"it holds the unknown kind {value['$']!r:.60}")
        return self._readers[value["$"]](fields) if "$" in value else fields


def _array(content: bytes) -> NDArray[Any]:
    """NumPy's own reader would reserve whatever size the header claims."""
    file = io.BytesIO(content)
    npy.read_magic(file)
    try:
        shape, fortran, dtype = npy.read_array_header_1_0(file)
    except (SyntaxError, TokenError):
        raise ValueError("an array has an invalid header") from None
    if dtype.kind not in PLAIN_KINDS:
        raise ValueError(f"an array has the type {dtype}, which is not plain data")
    flat = np.frombuffer(content, dtype, offset=file.tell())
    return flat.reshape(shape, order="F" if fortran else "C").astype(dtype.newbyteorder("="))


def _sparse(fields: dict[str, Any]) -> csr_array:
    data, indices, ends = fields["data"], fields["indices"], fields["indptr"]
    if indices.dtype.kind != "i" or ends.dtype.kind != "i" or (ends[1:] < ends[:-1]).any():
        raise ValueError("a sparse matrix has invalid indices")
    table = csr_array((data, indices, ends), tuple(fields["shape"]))
    table.check_format(full_check=True)
    if table.ndim != 2:
        raise ValueError("a sparse matrix does not have two dimensions")
    return table
