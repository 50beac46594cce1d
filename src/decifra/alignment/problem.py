"""The input of the lattice search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from decifra.alignment.lattice import IntArray
from decifra.alignment.plaintext import KnownPlaintext


@dataclass(frozen=True)
class AlignmentProblem:
    """Rows of numbered codes, and the plaintext to align them with."""

    codes: IntArray  # [row, width - 1]: the code that starts there, or NO_CODE
    code_texts: Sequence[str]  # [code]: its written form
    plaintext: KnownPlaintext
    pins: Mapping[int, str]  # the letters of the codes whose values are known
    hints: Sequence[tuple[int, str]] = ()  # codes with letters that they probably stand for
    # If several texts are concatenated: the row between each two, which takes no letters, and the
    # position at which the next plaintext starts.
    junctions: Sequence[tuple[int, int]] = ()

    @property
    def row_count(self) -> int:
        return len(self.codes)

    @property
    def letter_count(self) -> int:
        return len(self.plaintext.letters)

    @property
    def max_width(self) -> int:
        """The number of rows in the widest code."""
        return int(self.codes.shape[1])

    @property
    def is_stream(self) -> bool:
        """Whether the rows are written symbols, which the alignment must join into codes."""
        return self.max_width > 1
