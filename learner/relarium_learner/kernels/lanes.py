"""Sixteen floats as one value in Numba. LLVM maps it to whatever vectors the processor has.

Numba does not vectorise loops as short as a row's channels by itself.
"""

import math
import operator
from collections.abc import Callable, Iterable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
WIDE = 2 * WIDTH
_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(32), WIDTH)
_FLAGS = ("contract",)
_LEAST_POWER = -60.0
"""Smaller powers of two would make subnormal numbers, which are slow."""

Code = Callable[[Any, Any, Any, Any], Any]


class _Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"lanes{width}")
        self.vector = ir.VectorType(ir.FloatType(), width)


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


_lanes, _wide = _Lanes(WIDTH), _Lanes(WIDE)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    vector = arguments[0].type
    kind, name = (
        ir.FunctionType(vector, [vector] * len(arguments)),
        f"llvm.{name}.v{vector.count}f32",
    )
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, fastmath=("nnan",))


def _repeated(builder: Any, value: Any, lanes: _Lanes) -> Any:
    first = builder.insert_element(lanes.vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.VectorType(ir.IntType(32), lanes.vector.count)(None)
    )


@intrinsic
def load_run(_: Any, array: Any, at: Any, size: Any) -> tuple[Any, Code]:
    """From a contiguous float32 array at a flat position, unchecked: a lane an item of `size`.

    A tuple's length is part of its type, so it is known when the code is compiled.
    """
    return _load(array, _Lanes(len(size)), size)


@intrinsic
def load(_: Any, array: Any, at: Any) -> tuple[Any, Code]:
    return _load(array, _lanes)


@intrinsic
def load_wide(_: Any, array: Any, at: Any) -> tuple[Any, Code]:
    return _load(array, _wide)


def _load(array: Any, lanes: _Lanes, *more: Any) -> tuple[Any, Code]:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, lanes.vector), align=4)

    return lanes(array, types.intp, *more), code


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> tuple[Any, Code]:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, value.vector)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, value), code


@intrinsic
def splat(_: Any, value: Any) -> tuple[Any, Code]:
    return _lanes(types.float32), lambda c, b, s, a: _repeated(b, a[0], _lanes)


@intrinsic
def repeat_wide(_: Any, array: Any, at: Any) -> tuple[Any, Code]:
    """One element in every lane."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, ir.FloatType())
        return _repeated(builder, builder.load(address), _wide)

    return _wide(array, types.intp), code


@intrinsic
def if_positive(_: Any, test: Any, value: Any) -> tuple[Any, Code]:
    """The value, and zero in the other lanes."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", arguments[0], _FLOATS(None))
        return builder.select(is_positive, arguments[1], _FLOATS(None))

    return _lanes(_lanes, _lanes), code


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> tuple[Any, Code]:
    return _lanes(_lanes, _lanes), lambda c, b, s, a: _call(b, "maxnum", *a)


@intrinsic
def root(_: Any, value: Any) -> tuple[Any, Code]:
    return _lanes(_lanes), lambda c, b, s, a: _call(b, "sqrt", *a)


def _shuffled(builder: Any, value: Any, lanes: Iterable[int]) -> Any:
    chosen = list(lanes)
    return builder.shuffle_vector(value, value, ir.VectorType(ir.IntType(32), len(chosen))(chosen))


def _folded(builder: Any, value: Any, width: int, combine: Callable[[Any, Any], Any]) -> Any:
    """Lane `i` of `width` combines the lanes equal to `i` modulo that, a power of two up to 16."""
    while (count := value.type.count) > width:
        step = count // 2 if count <= WIDTH else WIDTH
        parts = (_shuffled(builder, value, range(at, at + step)) for at in range(0, count, step))
        value = reduce(combine, parts)
    return value


def _folder(combine: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def fold(_: Any, value: Any, groups: Any) -> tuple[Any, Code]:
        def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            folded = _folded(builder, arguments[0], len(groups), partial(combine, builder))
            return _shuffled(builder, folded, (lane % len(groups) for lane in range(WIDTH)))

        return _lanes(value, groups), code

    return fold


fold = _folder(lambda builder, left, right: builder.fadd(left, right, flags=_FLAGS))
"""Lane `i` becomes the sum of the lanes equal to `i` modulo the length of `groups`, a tuple."""
fold_maximum = _folder(lambda builder, left, right: _call(builder, "maxnum", left, right))
ALL = (0,)


@intrinsic
def resize(_: Any, value: Any, size: Any) -> tuple[Any, Code]:
    """To the length of the tuple, by repeating the lanes or by dropping the last."""
    chosen = [lane % value.vector.count for lane in range(len(size))]
    return _Lanes(len(size))(value, size), lambda c, b, s, a: _shuffled(b, a[0], chosen)


@intrinsic
def exp2(_: Any, value: Any) -> tuple[Any, Code]:
    """For values up to 0: a Taylor polynomial for the fraction, times a power made of its bits."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bounded = _call(builder, "maxnum", arguments[0], _FLOATS(_LEAST_POWER))
        whole = _call(builder, "rint", bounded)
        fraction, result = builder.fsub(bounded, whole), None
        for degree in range(6, -1, -1):
            factor = _FLOATS(math.log(2) ** degree / math.factorial(degree))
            result = _call(builder, "fmuladd", result, fraction, factor) if result else factor
        bits = builder.shl(
            builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(127)), _INTEGERS(23)
        )
        return builder.fmul(result, builder.bitcast(bits, _FLOATS))

    return _lanes(_lanes), code


@intrinsic
def turn(
    _: Any, target: Any, to: Any, height: Any, source: Any, at: Any, width: Any
) -> tuple[Any, Code]:
    """Copies a square of 16 rows of the given strides, transposed."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def addresses(first: int) -> list[Any]:
            array, start, stride = arguments[first : first + 3]
            own = types.void(signature.args[first])
            places = (
                builder.add(start, builder.mul(stride, stride.type(row))) for row in range(WIDTH)
            )
            return [_address(context, builder, own, (array, place), _FLOATS) for place in places]

        rows, half = [builder.load(address, align=4) for address in addresses(3)], WIDTH // 2
        zips = [
            _INTEGERS([first + lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH)])
            for first in (0, half)
        ]
        for _ in range(4):  # Each round of a perfect shuffle moves one bit of the position.
            rows = [
                builder.shuffle_vector(rows[row], rows[row + half], mask)
                for row in range(half)
                for mask in zips
            ]
        for row, address in zip(rows, addresses(0), strict=True):
            builder.store(row, address, align=4)

    return types.void(target, types.intp, types.intp, source, types.intp, types.intp), code


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> tuple[Any, Code]:
        return left(left, left), lambda c, b, s, a: getattr(b, instruction)(*a, flags=_FLAGS)

    @overload(symbol)
    def choose(left, right):
        is_lanes = isinstance(left, _Lanes) and left == right
        return (lambda left, right: apply(left, right)) if is_lanes else None


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
