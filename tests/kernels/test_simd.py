"""The SIMD intrinsics against their NumPy implementations."""

import numpy as np
import pytest

from decifra.kernels import simd
from decifra.kernels.jit import kernel
from decifra.kernels.simd import LANE_COUNT

ROW_COUNT = 257  # the most that an accumulator holds


@kernel
def apply_every_intrinsic(table, array, scale, lane, output):
    accumulator = simd.create_accumulator()
    for offset in range(ROW_COUNT):
        accumulator = simd.accumulate_row(accumulator, table, offset)
    vector = simd.add_accumulator(simd.load_vector(array, 1), accumulator)
    vector = simd.add_scaled(vector, simd.load_vector(array, 3), scale)
    simd.store_vector(output, 1, simd.replace_lane(vector, lane, -0.5))
    return simd.find_minimum(vector)


@pytest.mark.parametrize("min_byte", [0, 255])
@pytest.mark.parametrize("lane", [0, 17, LANE_COUNT - 1])
def test_intrinsics_equal_numpy_implementations_at_unaligned_offsets(min_byte, lane):
    rng = np.random.default_rng(lane)
    table = rng.integers(min_byte, 256, ROW_COUNT + LANE_COUNT).astype(np.uint8)
    array = rng.normal(0, 100, LANE_COUNT + 3).astype(np.float32)
    output, expected_output = np.zeros((2, LANE_COUNT + 2), np.float32)

    accumulator = simd._create_accumulator()
    for offset in range(ROW_COUNT):
        accumulator = simd._accumulate_row(accumulator, table, offset)
    vector = simd._add_accumulator(simd._load_vector(array, 1), accumulator)
    vector = simd._add_scaled(vector, simd._load_vector(array, 3), 1.7)
    simd._store_vector(expected_output, 1, simd._replace_lane(vector, lane, -0.5))

    assert apply_every_intrinsic(table, array, 1.7, lane, output) == simd._find_minimum(vector)
    assert output.tolist() == expected_output.tolist()


def test_find_minimum_returns_first_of_tied_lanes():
    table = np.zeros(ROW_COUNT + LANE_COUNT, np.uint8)
    array, output = np.ones((2, LANE_COUNT + 3), np.float32)
    array[[6, 20]] = -2
    assert apply_every_intrinsic(table, array, 0.0, 0, output) == (5, -2)
