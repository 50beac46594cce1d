"""The headers of IRSTLM's text files, in which HistCorp's frequency lists are written."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

# A word list starts with `DICTIONARY 0 SIZE`, in lower case if it has no counts.
_DICTIONARY_HEADER = re.compile(r"\s*(?:DICTIONARY|dictionary) +0 +\d+ *(?:\r?\n|\Z)")
# An n-gram table starts with `nGrAm ORDER SIZE TYPE`, then its vocabulary's size and rows.
_TABLE_HEADER = re.compile(r"\s*nGrAm +\d+ +\d+ +\S+ *\r?\n(\d{1,9}) *\r?\n")


def skip_header(first_block: str, other_blocks: Iterable[str]) -> Iterator[str]:
    """Yield the non-empty blocks of a text file, without its IRSTLM header if it has one.

    The vocabulary of an n-gram table is skipped too, because it repeats the table's counts.
    """
    skipped_line_count = 0
    if match := _DICTIONARY_HEADER.match(first_block):
        first_block = first_block[match.end() :]
    elif match := _TABLE_HEADER.match(first_block):
        first_block, skipped_line_count = first_block[match.end() :], int(match[1])
    for block in chain([first_block], other_blocks):
        *skipped_lines, remainder = block.split("\n", skipped_line_count)
        skipped_line_count -= len(skipped_lines)
        if remainder and not skipped_line_count:
            yield remainder
