"""Kernel values on a PyTorch device. The rows, the cached kernel rows and the products stay there.

The formulas are the kernels' own, run on tensors.
"""

import dataclasses
import functools
import math
from typing import Any, Self

import numpy as np
import torch
from scipy.sparse import issparse

from widemargin.gram.device import Device
from widemargin.kernels.base import Kernel
from widemargin.kernels.external import Function, Precomputed
from widemargin.kernels.points import Points
from widemargin.kernels.profiled import BUILDER, CANCELLING_NORM, DIFFERENCES, Recipe
from widemargin.runtime.arrays import Data, Indices, Matrix, Precision, Tile, Vector
from widemargin.runtime.memory import MEGABYTE, free_memory
from widemargin.runtime.parameters import ParameterError
from widemargin.runtime.team import Team
from widemargin.tiles.profile import Fold, Primitive
from widemargin.tiles.sweep import Weights

TILE_VALUES = {"cpu": 2**20, "cuda": 2**26}
"""Values in a temporary tile. A card wants few launches, and a processor wants its cache."""

TILE_SHARE = 256
"""Free bytes for each value of each thread's tile. Four float64 tiles then take an eighth."""

UPLOAD_VALUES, RUN = 2**22, 64
WORTH_CACHING = 100
"""Features from which reading a kept value beats computing it."""


class TorchDevice(Device):
    """A CUDA card, or any other `torch.device`."""

    chunk_values, native, skips_zeros = 2**23, False, False

    def __init__(self, device: Any, cache_size: float | None = None) -> None:
        self.device, self._cache_size = torch.device(device), cache_size
        if self.device.type == "cuda" and (self.device.index or 0) >= torch.cuda.device_count():
            raise RuntimeError(
                f"device={device!r} needs a CUDA card, but PyTorch {torch.__version__} finds "
                f"{torch.cuda.device_count()}. Check the driver and the build, or omit device."
            )
        if self.device.type == "cuda" and self.device.index is None:  # threads differ in theirs
            self.device = torch.device("cuda", torch.cuda.current_device())

    @property
    def free(self) -> int:
        """Bytes that can still be had."""
        if self.device.type != "cuda":
            return free_memory()
        idle = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return int(torch.cuda.mem_get_info(self.device)[0] + idle)

    @property
    def room(self) -> int | None:
        """Bytes for cached kernel rows on a card."""
        if self.device.type != "cuda":
            return None
        return int(min(self.free / 4, (self._cache_size or np.inf) * MEGABYTE))

    def prepare(self, kernel: Kernel, X: Data, precision: Precision, team: Team) -> Points:
        if isinstance(kernel, Function | Precomputed):
            raise ParameterError(
                "A callable or precomputed kernel cannot run on a device. Leave device at None."
            )
        free, greatest = self.free, TILE_VALUES.get(self.device.type, TILE_VALUES["cpu"])
        self.tile_values = min(greatest, free // (TILE_SHARE * team.size) + 1)
        # Rows in float32 must leave room for the float64 ones that check them.
        fits = 4 * math.prod(X.shape) < free / 8
        if precision is np.float32 and not (fits and self._has_true_float32()):
            precision = np.float64
        token = BUILDER.set(
            lambda recipe, X, precision: TorchPoints(self, recipe, X, precision, team)
        )
        try:
            return kernel.prepare(X, precision, team)
        finally:
            BUILDER.reset(token)

    def _has_true_float32(self) -> bool:
        """TF32 and autocast are not ours to switch off. Under them, the work is in float64."""
        probe = torch.full((128, 128), 1 + 2.0**-15, dtype=torch.float32, device=self.device)
        return bool((probe @ torch.ones_like(probe))[0, 0].item() == 128 + 2.0**-8)

    def put(self, values: Any) -> torch.Tensor:
        """An array as a tensor on the device."""
        values = np.ascontiguousarray(values)
        return torch.from_numpy(values if values.flags.writeable else values.copy()).to(self.device)


def _product(table: torch.Tensor, tile: torch.Tensor) -> torch.Tensor:
    """table @ tile in float64. Long float32 sums would lose digits, so they are cut into runs."""
    runs, rest = divmod(len(tile), RUN)
    total = (table[:, len(tile) - rest :] @ tile[len(tile) - rest :]).double()
    if runs and len(table) <= RUN:
        parts = table[:, : runs * RUN].reshape(-1, runs, RUN).transpose(0, 1)
        return total + (parts @ tile[: runs * RUN].reshape(runs, RUN, -1)).sum(
            0, dtype=torch.float64
        )
    for start in range(0, runs * RUN, RUN):
        total += table[:, start : start + RUN] @ tile[start : start + RUN]
    return total


class TorchPoints(Points):
    """Dense rows in the recipe's frame, each followed by its square norm and a 1."""

    least_round = 768

    def __init__(
        self, device: TorchDevice, recipe: Recipe, X: Data, precision: Precision, team: Team
    ) -> None:
        n, width = X.shape
        self._device, self.precision = device, precision
        self._dtype = torch.float32 if precision is np.float32 else torch.float64
        need = n * (width + 2) * self._dtype.itemsize
        if need > 64 * MEGABYTE and need > device.free / 2:
            raise MemoryError(
                f"{n} rows of {width} features take {need / MEGABYTE:.0f} MB as dense tensors, "
                f"over half of what {device.device} has free. Leave device at None."
            )
        self._rows = torch.ones((n, width + 2), dtype=self._dtype, device=device.device)
        centre, scale = device.put(recipe.frame.centre), device.put(recipe.frame.scale)

        def upload(start: int) -> None:
            part = X[start : start + step]
            part = part.toarray() if issparse(part) else part
            part = device.put(
                part if part.dtype in (np.float32, np.uint8) else part.astype(float, copy=False)
            )
            self._rows[start : start + step, :width] = (part - centre) * scale
            self._rows[start : start + step, width] = (
                self._rows[start : start + step, :width].square().sum(1)
            )

        step = UPLOAD_VALUES // width + 1
        team.map(upload, range(0, n, step))
        self._norms: Vector = self._rows[:, width].double().cpu().numpy()
        far = precision is np.float64 and self._norms.max() > CANCELLING_NORM
        if far and recipe.primitive is Primitive.SQUARE_DISTANCE:
            recipe = dataclasses.replace(recipe, primitive=DIFFERENCES)
        self._recipe, self.cacheable = (
            recipe,
            width >= WORTH_CACHING or isinstance(recipe.primitive, Fold),
        )
        self.cost = 20.0 if self.cacheable else 2.0

    @functools.cached_property
    def room(self) -> int | None:  # type: ignore[override]
        return self._device.room

    def alike(self, X: Data, team: Team) -> Self:
        return type(self)(self._device, self._recipe, X, self.precision, team)

    @functools.cached_property
    def diagonal(self) -> Vector:
        return self._recipe.diagonal(self._norms)

    @functools.cached_property
    def magnitudes(self) -> Vector:
        return np.maximum(np.abs(self.diagonal), self._norms)

    def _tiles(self, rows: Indices, other: Self, columns: Indices) -> Any:
        """Each tile of k(self[rows], other[columns]), after the slice of columns that it covers."""
        recipe, primitive = self._recipe, self._recipe.primitive
        left, columns_there = self._rows[self._device.put(rows)], self._device.put(columns)
        if primitive is Primitive.SQUARE_DISTANCE:  # [-2x, 1, |x|²] · [z, |z|², 1]
            left = torch.cat([-2 * left[:, :-2], left[:, -2:].flip(1)], dim=1)
        elif primitive is Primitive.INNER_PRODUCT:
            left[:, -2:] = 0
        step = max(self._device.tile_values // max(len(rows), left.shape[1]), 1)
        for start in range(0, len(columns), step):
            right = other._rows[columns_there[start : start + step]]
            if isinstance(primitive, Fold):
                t = left.new_full((len(left), len(right)), primitive.start)
                for x, z in zip(left.T[:-2], right.T[:-2], strict=True):
                    t = primitive.step(t, x[:, None] - z, recipe.parameters)
            else:
                t = left @ right.T
            yield slice(start, start + len(right)), recipe.formula(t, recipe.parameters)

    def fill(
        self, rows: Indices, other: Self, columns: Indices, out: Any, slots: Indices, team: Team
    ) -> None:
        kept = isinstance(out, torch.Tensor)
        places: Any = self._device.put(slots) if kept else slots
        if not kept and np.array_equal(slots, np.arange(len(slots))):
            places = slice(len(slots))
        for part, tile in self._tiles(rows, other, columns):
            team.check()
            out[places, part] = tile if kept else tile.cpu().numpy()

    def add_product(
        self,
        weights: Weights,
        rows: Indices,
        other: Self,
        columns: Indices,
        sums: Matrix,
        team: Team,
    ) -> None:
        table = self._table(weights, len(rows))
        found = table.new_zeros(sums.shape, dtype=torch.float64)
        step = self._device.tile_values // self._rows.shape[1] + 1
        for some in (slice(start, start + step) for start in range(0, len(rows), step)):
            for part, tile in self._tiles(rows[some], other, columns):
                team.check()
                found[:, part] += _product(table[:, some], tile)
        sums += found.cpu().numpy()

    def _table(self, weights: Weights, width: int) -> torch.Tensor:
        table = np.zeros((len(weights.ends) - 1, width), self.precision)
        table[np.arange(len(table)).repeat(np.diff(weights.ends)), weights.places] = weights.values
        return self._device.put(table)

    def reserve(self, count: int) -> Any:
        return torch.empty(count, dtype=self._dtype, device=self._device.device)

    def add_kept(
        self,
        kept: Any,
        slots: Indices,
        columns: Indices,
        weights: Weights,
        sums: Matrix,
        team: Team,
    ) -> None:
        table, places = self._table(weights, len(slots)), self._device.put(slots)
        step = max(self._device.tile_values // kept.shape[1], 1)
        found = _product(table[:, :step], kept[places[:step]])
        for start in range(step, len(slots), step):
            found += _product(table[:, start : start + step], kept[places[start : start + step]])
        sums += found.cpu().numpy()[:, columns]

    def copy_kept(
        self, kept: Any, slots: Indices, columns: Indices, out: Tile, team: Team
    ) -> Indices:
        return np.arange(len(slots))  # a block is quicker to compute than to gather
