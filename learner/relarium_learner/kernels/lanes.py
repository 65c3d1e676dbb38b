"""Sixteen floats as one value in Numba. LLVM maps it to whatever vectors the processor has.

Numba does not vectorise loops as short as a row's channels by itself.
"""

import math
import operator
from collections.abc import Callable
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
    kind = ir.FunctionType(_FLOATS, [_FLOATS] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f32")
    return builder.call(function, arguments, fastmath=("nnan",))


def _repeated(builder: Any, value: Any, lanes: _Lanes) -> Any:
    first = builder.insert_element(lanes.vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(
        first, first, ir.VectorType(ir.IntType(32), lanes.vector.count)(None)
    )


def _loader(lanes: _Lanes) -> Any:
    @intrinsic
    def load(_: Any, array: Any, at: Any) -> tuple[Any, Code]:
        def code(context: Any, builder: Any, *call: Any) -> Any:
            return builder.load(_address(context, builder, *call, kind=lanes.vector), align=4)

        return lanes(array, types.intp), code

    return load


load, load_wide = _loader(_lanes), _loader(_wide)
"""From a contiguous float32 array, at a flat position. Like `store`, they check no bounds."""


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


@intrinsic
def fold(_: Any, value: Any, groups: Any) -> tuple[Any, Code]:
    """Lane `i` becomes the sum of the lanes equal to `i` modulo `groups`, a power of two."""

    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        total = cgutils.alloca_once_value(builder, arguments[0])
        for step in (8, 4, 2, 1):
            with builder.if_then(builder.icmp_signed("<=", arguments[1], arguments[1].type(step))):
                value = builder.load(total)
                partners = _INTEGERS([lane ^ step for lane in range(WIDTH)])
                builder.store(
                    builder.fadd(value, builder.shuffle_vector(value, value, partners)), total
                )
        return builder.load(total)

    return _lanes(_lanes, types.intp), code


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


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> tuple[Any, Code]:
        return left(left, left), lambda c, b, s, a: getattr(b, instruction)(*a, flags=_FLAGS)

    @overload(symbol)
    def choose(left, right):  # type: ignore[no-untyped-def]
        is_lanes = isinstance(left, _Lanes) and left == right
        return (lambda left, right: apply(left, right)) if is_lanes else None


_define(operator.add, "fadd")
_define(operator.iadd, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
