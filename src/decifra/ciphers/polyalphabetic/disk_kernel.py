"""Fits a mixed cipher alphabet to each of many rows of offsets, by heat bath under trigrams.

The plain alphabet is straight, so one table row, loaded at an offset, scores every position of a
cipher letter. Two letters may share a position at a cost. Costs are in 1 / COST_PER_NAT nats.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.ciphers.common.moves import draw_below
from decifra.kernels import simd
from decifra.kernels.jit import inline, kernel, routine, signed, unsigned
from decifra.kernels.rng import GUMBEL_NOISE, draw_noise_offset
from decifra.models.dense_tables import CLASS_BITS, CLASS_COUNT, UNKNOWN_CLASS
from decifra.models.kneser_ney import COST_PER_NAT

_ROW_LENGTH = 2 * simd.LANE_COUNT
_SLOT_LENGTH = CLASS_COUNT**2 * _ROW_LENGTH
_CONTEXT_LENGTH = 2
_COLLISION_COST = 2.0 * COST_PER_NAT  # For each other letter at a position.
_FORBIDDEN_COST = 1e6
_FIXED_SWEEP_COUNT = 4  # The offsets stay as given until the alphabet has adapted to them.


class DiskInputs(NamedTuple):
    """A ciphertext and a language."""

    letters: NDArray[np.uint8]  # The index of each in the straight alphabet.
    columns: NDArray[np.uint8]  # [index in the text]
    occurrences: NDArray[np.int64]  # The text's indices, sorted by letter.
    bounds: NDArray[np.int64]  # [letter]: where its occurrences start
    classes: NDArray[np.uint8]  # [position in the plain alphabet]; it wraps around
    table: NDArray[np.uint8]  # [slot of the varying letter, the two other classes, position]


class DiskFits(NamedTuple):
    """The results of `fit_alphabets`, and its working memory."""

    offsets: NDArray[np.int64]  # [fit, column]
    positions: NDArray[np.int64]  # [fit, letter]
    costs: NDArray[np.int64]  # [fit]: under trigrams
    plaintext: NDArray[np.uint8]  # Classes, with _CONTEXT_LENGTH unknown ones at each end.
    collision_costs: NDArray[np.float32]  # [position]
    offset_costs: NDArray[np.float32]  # [offset]: 0, or _FORBIDDEN_COST past the alphabet


def fit_alphabets(
    letters: NDArray[np.uint8],
    classes: NDArray[np.uint8],
    trigrams: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    temperatures: NDArray[np.float64],
    seed: int,
) -> DiskFits:
    """Run a sweep at each of `temperatures` from each row of `offsets`, which may change too.

    `classes` are those of the plain alphabet, and `trigrams` has shape (CLASS_COUNT,) * 3.
    """
    size, wrapped_classes = len(classes), np.resize(classes, _ROW_LENGTH)
    inputs = DiskInputs(
        letters,
        (np.arange(len(letters)) % offsets.shape[1]).astype(np.uint8),
        letters.argsort(kind="stable").astype(np.int64),
        np.append(0, np.bincount(letters, minlength=size).cumsum()).astype(np.int64),
        wrapped_classes,
        np.array(
            [np.moveaxis(trigrams, slot, 2)[..., wrapped_classes] for slot in range(3)]
        ).ravel(),
    )
    offset_costs = (_FORBIDDEN_COST * (np.arange(simd.LANE_COUNT) >= size)).astype(np.float32)
    fits = DiskFits(
        offsets.copy(),
        np.empty((len(offsets), size), np.int64),
        np.empty(len(offsets), np.int64),
        np.full(len(letters) + 2 * _CONTEXT_LENGTH, UNKNOWN_CLASS, np.uint8),
        offset_costs.copy(),
        offset_costs,
    )
    _fit_alphabets(inputs, fits, GUMBEL_NOISE, temperatures.astype(np.float32), seed)
    return fits


@inline
def _find_row(plaintext: NDArray[np.uint8], slot: int, first: int, second: int) -> int:
    """Return the table's row for the classes at two indices of `plaintext`."""
    context = signed(plaintext[unsigned(first)]) << CLASS_BITS | signed(plaintext[unsigned(second)])
    return slot * _SLOT_LENGTH + context * _ROW_LENGTH


@inline
def _add_windows(
    sums: simd.Accumulator, inputs: DiskInputs, fits: DiskFits, index: int, shift: int
) -> simd.Accumulator:
    """Add the cost of the trigrams that cover `index` if its position is a lane plus `shift`."""
    table, text = inputs.table, fits.plaintext
    sums = simd.accumulate_row(sums, table, _find_row(text, 0, index + 3, index + 4) + shift)
    sums = simd.accumulate_row(sums, table, _find_row(text, 1, index + 1, index + 3) + shift)
    last_row = _find_row(text, 2, index, index + 1)
    totals: simd.Accumulator = simd.accumulate_row(sums, table, last_row + shift)
    return totals


@inline
def _draw_lane(
    sums: simd.Accumulator,
    costs: NDArray[np.float32],
    noise: NDArray[np.float32],
    temperature: float,
    seed: int,
) -> tuple[int, int]:
    seed, noise_offset = draw_noise_offset(seed)
    totals = simd.add_accumulator(simd.load_vector(costs, 0), sums)
    totals = simd.add_scaled(totals, simd.load_vector(noise, noise_offset), temperature)
    return seed, simd.find_minimum(totals)[0]


@inline
def _decrypt_letter(inputs: DiskInputs, fits: DiskFits, fit: int, index: int) -> None:
    position = fits.positions[unsigned(fit), inputs.letters[unsigned(index)]]
    position += fits.offsets[unsigned(fit), inputs.columns[unsigned(index)]]
    fits.plaintext[unsigned(index + _CONTEXT_LENGTH)] = inputs.classes[unsigned(position)]


@routine
def _sweep_positions(
    inputs: DiskInputs,
    fits: DiskFits,
    fit: int,
    noise: NDArray[np.float32],
    temperature: float,
    seed: int,
) -> int:
    for letter in range(fits.positions.shape[1]):
        sums, start, end = (
            simd.create_accumulator(),
            inputs.bounds[letter],
            inputs.bounds[letter + 1],
        )
        for item in range(start, end):
            index = inputs.occurrences[unsigned(item)]
            offset = fits.offsets[unsigned(fit), inputs.columns[unsigned(index)]]
            sums = _add_windows(sums, inputs, fits, index, offset)
        old_position = fits.positions[fit, letter]
        fits.collision_costs[old_position] -= _COLLISION_COST
        seed, position = _draw_lane(sums, fits.collision_costs, noise, temperature, seed)
        fits.collision_costs[position] += _COLLISION_COST
        if position != old_position:
            fits.positions[fit, letter] = position
            for item in range(start, end):
                _decrypt_letter(inputs, fits, fit, inputs.occurrences[unsigned(item)])
    return seed


@routine
def _sweep_offsets(
    inputs: DiskInputs,
    fits: DiskFits,
    fit: int,
    noise: NDArray[np.float32],
    temperature: float,
    seed: int,
) -> int:
    length, period = len(inputs.letters), fits.offsets.shape[1]
    for column in range(period):
        sums = simd.create_accumulator()
        for index in range(column, length, period):
            position = fits.positions[unsigned(fit), inputs.letters[unsigned(index)]]
            sums = _add_windows(sums, inputs, fits, index, position)
        seed, offset = _draw_lane(sums, fits.offset_costs, noise, temperature, seed)
        if offset != fits.offsets[fit, column]:
            fits.offsets[fit, column] = offset
            for index in range(column, length, period):
                _decrypt_letter(inputs, fits, fit, index)
    return seed


@kernel
def _fit_alphabets(
    inputs: DiskInputs,
    fits: DiskFits,
    noise: NDArray[np.float32],
    temperatures: NDArray[np.float32],
    seed: int,
) -> None:
    fit_count, size = fits.positions.shape
    for fit in range(fit_count):
        for position in range(size):
            fits.collision_costs[position] = 0
        for letter in range(size):
            seed, position = draw_below(seed, size)
            fits.positions[fit, letter] = position
            fits.collision_costs[position] += _COLLISION_COST
        for index in range(len(inputs.letters)):
            _decrypt_letter(inputs, fits, fit, index)
        for sweep in range(len(temperatures)):
            seed = _sweep_positions(inputs, fits, fit, noise, temperatures[sweep], seed)
            if sweep >= _FIXED_SWEEP_COUNT and sweep % 2:
                seed = _sweep_offsets(inputs, fits, fit, noise, temperatures[sweep], seed)
        cost = 0
        for index in range(len(inputs.letters)):
            position = fits.positions[fit, inputs.letters[index]]
            position += fits.offsets[fit, inputs.columns[index]]
            row = _find_row(fits.plaintext, 2, index, index + 1)
            cost += signed(inputs.table[unsigned(row + position)])
        fits.costs[fit] = cost
