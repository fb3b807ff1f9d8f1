"""Short vectors of floats that compiled code holds in SIMD registers.

LLVM vectorises a simple loop by itself, but it will not keep a tile of sums in registers across
an outer loop, nor find an argmax. `Lanes` says both outright. It maps onto LLVM's generic vector
type, so the same source serves AVX2, AVX-512 and NEON. Arithmetic works lane by lane, and a
scalar operand is spread over all lanes.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

NARROW_BYTES = 128 if "+avx512f" in _FEATURES else 64
"""A couple of registers: enough to overlap two chains of dependent instructions."""

WIDE_BYTES = 256
"""As many sums as keep the multiply-add units busy."""

TAG_BITS = 12
"""Low bits of a float that `tagged` gives up to hold an index."""

_INT32 = ir.IntType(32)


class Lanes(types.Type):  # type: ignore[misc]
    """Numba's type for `count` floats side by side."""

    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _shuffle(builder: Any, vector: Any, order: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INT32, len(order)), list(order))
    return builder.shuffle_vector(vector, vector, mask)


def _repeat(builder: Any, scalar: Any, count: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    return _shuffle(builder, builder.insert_element(blank, scalar, _INT32(0)), [0] * count)


def _as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: Lanes) -> Any:
    if isinstance(given, Lanes):
        return value
    return _repeat(builder, context.cast(builder, value, given, lanes.dtype), lanes.count)


def _integers(lanes: Lanes) -> Any:
    return ir.VectorType(ir.IntType(lanes.dtype.bitwidth), lanes.count)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any, vector: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(array, [offset]), vector.as_pointer())


def _loader(size: int) -> Any:
    def load(_: Any, array: Any, offset: Any) -> Any:
        """The lanes that start `offset` elements into a C-ordered array or pointer."""
        lanes = Lanes(array.dtype, 8 * size // array.dtype.bitwidth)

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            address = _address(
                context, builder, array, args[0], args[1], context.get_value_type(lanes)
            )
            return builder.load(address, align=1)

        return lanes(array, types.intp), emit

    return intrinsic(load)


single, narrow, wide = _loader(NARROW_BYTES // 2), _loader(NARROW_BYTES), _loader(WIDE_BYTES)


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write `lanes`, starting `offset` elements into a C-ordered array or pointer."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], args[2].type)
        builder.store(args[2], address, align=1)

    return types.void(array, types.intp, lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def item(_: Any, array: Any, offset: Any) -> Any:
    """The element `offset` into a C-ordered array, with no test for a negative index."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        element = context.get_data_type(array.dtype)
        return builder.load(_address(context, builder, array, args[0], args[1], element))

    return array.dtype(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start to load the cache line at `offset`, which may lie outside the array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])

    return types.void(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def spread(_: Any, value: Any, like: Any) -> Any:
    """`value` in every lane of a vector shaped as `like`."""
    return like(value, like), lambda c, builder, _, args: _as_lanes(
        c, builder, args[0], value, like
    )


@intrinsic  # type: ignore[untyped-decorator]
def count(_: Any, lanes: Any) -> Any:
    """The number of lanes, as a constant."""
    return types.intp(lanes), lambda context, *_: context.get_constant(types.intp, lanes.count)


@intrinsic  # type: ignore[untyped-decorator]
def tagged(_: Any, lanes: Any, first: Any) -> Any:
    """Put the indices first, first + 1, ... in the low bits, so that a max is also an argmax.

    `first` is a multiple of the lane count. An infinity may become NaN, which `larger` skips.
    """

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        integers = _integers(lanes)
        start = _repeat(builder, builder.trunc(args[1], integers.element), lanes.count)
        tags = builder.or_(start, integers(list(range(lanes.count))))
        high = builder.and_(builder.bitcast(args[0], integers), integers(-1 << TAG_BITS))
        return builder.bitcast(builder.or_(high, tags), args[0].type)

    return lanes(lanes, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def largest(_: Any, lanes: Any) -> Any:
    """The largest lane, and the index that `tagged` put in it."""
    result = types.Tuple([lanes.dtype, types.int64])

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = args[0]
        while half := vector.type.count // 2:
            low, high = (_shuffle(builder, vector, range(s, s + half)) for s in (0, half))
            vector = _select(">")(builder, low, high)
        best = builder.extract_element(vector, _INT32(0))
        bits = builder.bitcast(best, _integers(lanes).element)
        tag = builder.zext(builder.and_(bits, bits.type((1 << TAG_BITS) - 1)), ir.IntType(64))
        return context.make_tuple(builder, result, [best, tag])

    return result(lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def exponent_from_low_bits(_: Any, lanes: Any) -> Any:
    """The power of two whose biased exponent stands in the low bits of each lane."""
    mantissa_bits = 23 if lanes.dtype == types.float32 else 52

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        integers = _integers(lanes)
        shifted = builder.shl(builder.bitcast(args[0], integers), integers(mantissa_bits))
        return builder.bitcast(shifted, args[0].type)

    return lanes(lanes), emit


def _select(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=["contract"])


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """Teach Numba a binary function of lanes, or of lanes and a scalar."""

    def result(a: Any, b: Any) -> Lanes | None:
        return next((kind for kind in (a, b) if isinstance(kind, Lanes)), None)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return emit(
            builder, *(_as_lanes(context, builder, *p, signature.return_type) for p in pairs)
        )

    type_callable(function)(lambda _: result)
    for operands in (Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes):
        lower_builtin(function, *operands)(lower)


def larger(a: Any, b: Any) -> Any:
    """The larger of each pair of values: `b` where `a` is NaN, if they are lanes."""
    return a.clip(min=b)


def smaller(a: Any, b: Any) -> Any:
    """The smaller of each pair of values: `b` where `a` is NaN, if they are lanes."""
    return a.clip(max=b)


_define(larger, _select(">"))
_define(smaller, _select("<"))
for _name, _code in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define(getattr(operator, _name), _instruction(_code))
    _define(getattr(operator, f"i{_name}"), _instruction(_code))


def _define_unary(function: Callable[..., Any], name: str) -> None:
    """Teach Numba a function of lanes, as LLVM's instruction or intrinsic of that name."""

    def lower(_: Any, builder: Any, signature: Any, args: Any) -> Any:
        if hasattr(builder, name):
            return getattr(builder, name)(*args)
        lanes, kind = signature.return_type, ir.FunctionType(args[0].type, [args[0].type])
        symbol = f"llvm.{name}.v{lanes.count}f{lanes.dtype.bitwidth}"
        return builder.call(get_or_insert_function(builder.module, kind, symbol), args)

    type_callable(function)(lambda _: lambda a: a if isinstance(a, Lanes) else None)
    lower_builtin(function, Lanes)(lower)


def nearest(a: Any) -> Any:
    """The nearest whole number to each value."""
    return a.round()


for _function, _code in (operator.neg, "fneg"), (abs, "fabs"), (nearest, "rint"):
    _define_unary(_function, _code)
