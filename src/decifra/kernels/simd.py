"""SIMD vectors of 32 lanes for Numba, which does not vectorize such short loops by itself.

These are LLVM's own vector types, so they compile for any processor. Offsets are not checked. An
accumulator has uint16 lanes, and a vector has float32 lanes.

Each intrinsic follows its NumPy implementation, which documents it, replaces it when the JIT is
disabled, and is its reference in the tests.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model
from numpy.typing import NDArray

from decifra.kernels.jit import intrinsic

LANE_COUNT = 32

type Accumulator = NDArray[np.uint16]
type Vector = NDArray[np.float32]

_INT32 = ir.IntType(32)
_UINT8_LANES = ir.VectorType(ir.IntType(8), LANE_COUNT)
_UINT16_LANES = ir.VectorType(ir.IntType(16), LANE_COUNT)
_INT32_LANES = ir.VectorType(_INT32, LANE_COUNT)
_FLOAT32_LANES = ir.VectorType(ir.FloatType(), LANE_COUNT)


class _VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, llvm_type: Any) -> None:
        self.llvm_type = llvm_type
        super().__init__(f"Vector({llvm_type})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector_type: _VectorType) -> None:
        super().__init__(manager, vector_type, vector_type.llvm_type)


_ACCUMULATOR, _VECTOR = _VectorType(_UINT16_LANES), _VectorType(_FLOAT32_LANES)


def _emit_pointer(
    context: Any, builder: Any, array_type: Any, array: Any, offset: Any, llvm_type: Any
) -> Any:
    """Emit the address of `array[offset]` as a pointer to `llvm_type`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), llvm_type.as_pointer())


def _emit_broadcast(builder: Any, scalar: Any) -> Any:
    """Emit a vector that has `scalar` in every lane."""
    vector = builder.insert_element(ir.VectorType(scalar.type, LANE_COUNT)(None), scalar, _INT32(0))
    return builder.shuffle_vector(vector, vector, _INT32_LANES(None))


def _define_register_operation(signature: Any, emit: Callable[..., Any]) -> Any:
    """Define an intrinsic that needs no array access; `emit` takes a builder and the arguments."""
    return signature, lambda _context, builder, _signature, arguments: emit(builder, *arguments)


def _create_accumulator() -> Accumulator:
    """Return an accumulator of zeros, which can hold the sum of 257 rows of bytes."""
    return np.zeros(LANE_COUNT, np.uint16)


@intrinsic(_create_accumulator)
def create_accumulator(_typing: Any) -> Any:
    return _define_register_operation(_ACCUMULATOR(), lambda _builder: _UINT16_LANES(None))


def _accumulate_row(accumulator: Accumulator, table: NDArray[np.uint8], offset: int) -> Accumulator:
    """Return `accumulator` plus the LANE_COUNT bytes from `table[offset]` on."""
    return accumulator + table[offset : offset + LANE_COUNT]


@intrinsic(_accumulate_row)
def accumulate_row(_typing: Any, _accumulator: Any, table_type: Any, _offset: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        accumulator, table, offset = arguments
        pointer = _emit_pointer(context, builder, table_type, table, offset, _UINT8_LANES)
        return builder.add(accumulator, builder.zext(builder.load(pointer, align=1), _UINT16_LANES))

    return _ACCUMULATOR(_ACCUMULATOR, table_type, types.int64), generate_code


def _add_accumulator(vector: Vector, accumulator: Accumulator) -> Vector:
    """Return `vector + accumulator`."""
    return vector + accumulator.astype(np.float32)


@intrinsic(_add_accumulator)
def add_accumulator(_typing: Any, _vector: Any, _accumulator: Any) -> Any:
    def emit(builder: Any, vector: Any, accumulator: Any) -> Any:
        return builder.fadd(vector, builder.uitofp(accumulator, _FLOAT32_LANES))

    return _define_register_operation(_VECTOR(_VECTOR, _ACCUMULATOR), emit)


def _load_vector(array: NDArray[np.float32], offset: int) -> Vector:
    """Return a copy of the LANE_COUNT elements from `array[offset]` on."""
    return array[offset : offset + LANE_COUNT].copy()


@intrinsic(_load_vector)
def load_vector(_typing: Any, array_type: Any, _offset: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, offset = arguments
        pointer = _emit_pointer(context, builder, array_type, array, offset, _FLOAT32_LANES)
        return builder.load(pointer, align=1)

    return _VECTOR(array_type, types.int64), generate_code


def _store_vector(array: NDArray[np.float32], offset: int, vector: Vector) -> None:
    """Write `vector` to the LANE_COUNT elements from `array[offset]` on."""
    array[offset : offset + LANE_COUNT] = vector


@intrinsic(_store_vector)
def store_vector(_typing: Any, array_type: Any, _offset: Any, _vector: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, offset, vector = arguments
        pointer = _emit_pointer(context, builder, array_type, array, offset, _FLOAT32_LANES)
        builder.store(vector, pointer, align=1)
        return context.get_dummy_value()

    return types.none(array_type, types.int64, _VECTOR), generate_code


def _add_scaled(vector: Vector, addend: Vector, scale: float) -> Vector:
    """Return `vector + addend * scale`."""
    return vector + addend * np.float32(scale)


@intrinsic(_add_scaled)
def add_scaled(_typing: Any, _vector: Any, _addend: Any, _scale: Any) -> Any:
    def emit(builder: Any, vector: Any, addend: Any, scale: Any) -> Any:
        return builder.fadd(vector, builder.fmul(addend, _emit_broadcast(builder, scale)))

    return _define_register_operation(_VECTOR(_VECTOR, _VECTOR, types.float32), emit)


def _replace_lane(vector: Vector, lane: int, value: float) -> Vector:
    """Return a copy of `vector` with `value` in `lane`. Compiled, this touches no memory."""
    return np.where(np.arange(LANE_COUNT) == lane, np.float32(value), vector)


@intrinsic(_replace_lane)
def replace_lane(_typing: Any, _vector: Any, _lane: Any, _value: Any) -> Any:
    def emit(builder: Any, vector: Any, lane: Any, value: Any) -> Any:
        lanes = _INT32_LANES(list(range(LANE_COUNT)))
        is_selected = builder.icmp_unsigned("==", lanes, _emit_broadcast(builder, lane))
        return builder.select(is_selected, _emit_broadcast(builder, value), vector)

    return _define_register_operation(_VECTOR(_VECTOR, types.int32, types.float32), emit)


def _find_minimum(vector: Vector) -> tuple[int, np.float32]:
    """Return the first lane that holds the minimum, and the minimum. No lane may be NaN."""
    lane = int(vector.argmin())
    return lane, vector[lane]


@intrinsic(_find_minimum)
def find_minimum(_typing: Any, _vector: Any) -> Any:
    result_type = types.Tuple([types.int64, types.float32])

    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        reduce_minimum = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.FloatType(), [_FLOAT32_LANES]),
            f"llvm.vector.reduce.fmin.v{LANE_COUNT}f32",
        )
        minimum = builder.call(reduce_minimum, arguments, fastmath=("nnan", "nsz"))
        is_minimum = builder.fcmp_ordered("==", arguments[0], _emit_broadcast(builder, minimum))
        lane = builder.cttz(builder.bitcast(is_minimum, _INT32), ir.IntType(1)(1))
        return context.make_tuple(
            builder, result_type, [builder.zext(lane, ir.IntType(64)), minimum]
        )

    return result_type(_VECTOR), generate_code
