"""Mapping of character offsets across a change of a text, so that edits keep their tokens."""

import re
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from difflib import Match, SequenceMatcher
from functools import cache
from itertools import accumulate, islice, takewhile

from decifra.web.state import DetachedEdit

# The number of characters of a changed block that are compared, because the cost is quadratic.
_MAX_DIFF_LENGTH = 2000
_CONTEXT_LENGTH = 16  # characters on each side of a deleted token
_MAX_CONTEXT_MATCHES = 100  # occurrences of one context that are considered
_MAX_DETACHED_EDITS = 2000


def map_offsets(offsets: Collection[int], old_text: str, new_text: str) -> dict[int, int]:
    """Map `offsets` into `old_text` to offsets into `new_text`, omitting deleted characters.

    The lines are matched first, and then the characters within the matched block of lines.
    """
    if not offsets:
        return {}
    old_lines, new_lines = old_text.splitlines(keepends=True), new_text.splitlines(keepends=True)
    old_line_offsets = [0, *accumulate(map(len, old_lines))]
    new_line_offsets = [0, *accumulate(map(len, new_lines))]
    opcodes = SequenceMatcher(
        a=[line.rstrip() for line in old_lines], b=[line.rstrip() for line in new_lines]
    ).get_opcodes()
    opcode_starts = [opcode[1] for opcode in opcodes]

    @cache
    def match_block(old_start: int, old_end: int, new_start: int, new_end: int) -> list[Match]:
        old_block, new_block = old_lines[old_start:old_end], new_lines[new_start:new_end]
        return _match_characters("".join(old_block).rstrip(), "".join(new_block).rstrip())

    new_offsets = {}
    for offset in offsets:
        line_index = bisect_right(old_line_offsets, offset) - 1
        if not 0 <= line_index < len(old_lines):
            continue
        opcode = opcodes[bisect_right(opcode_starts, line_index) - 1]
        _, old_start, old_end, new_start, new_end = opcode
        if old_end - old_start == new_end - new_start:  # the lines correspond one to one
            old_start, new_start = line_index, new_start + line_index - old_start
            old_end, new_end = old_start + 1, new_start + 1
        block_offset = offset - old_line_offsets[old_start]
        for match in match_block(old_start, old_end, new_start, new_end):
            if match.a <= block_offset < match.a + match.size:
                new_offsets[offset] = new_line_offsets[new_start] + match.b + block_offset - match.a
                break
    return new_offsets


def transfer_edits[Edit](
    edits: Mapping[int, Edit],
    detached_edits: Sequence[DetachedEdit[Edit]],
    old_text: str,
    new_text: str,
) -> tuple[dict[int, Edit], list[DetachedEdit[Edit]]]:
    """Return `edits` by their offsets in `new_text`, and those that have no token there.

    An edit is detached when its token is deleted, and is attached again wherever its context is
    inserted, in this change or a later one. So it survives cutting and pasting.
    """
    new_offsets = map_offsets(edits, old_text, new_text)
    new_edits = {new_offset: edits[offset] for offset, new_offset in new_offsets.items()}
    candidates = [
        *detached_edits,
        *(
            _detach_edit(edit, offset, old_text)
            for offset, edit in edits.items()
            if offset not in new_offsets
        ),
    ][-_MAX_DETACHED_EDITS:]
    old_matches = [_find_context(candidate, old_text) for candidate in candidates]
    mapped_matches = map_offsets(set().union(*old_matches), old_text, new_text)
    remaining_edits = []
    for candidate, old_offsets in zip(candidates, old_matches, strict=True):
        kept_offsets = set(map(mapped_matches.get, old_offsets))
        for offset in _find_context(candidate, new_text):
            if offset not in kept_offsets and offset not in new_edits:
                new_edits[offset] = candidate.edit
                break
        else:
            remaining_edits.append(candidate)
    return new_edits, remaining_edits


def _detach_edit[Edit](edit: Edit, offset: int, text: str) -> DetachedEdit[Edit]:
    before = re.split(r"[\r\n]", text[max(0, offset - _CONTEXT_LENGTH) : offset])[-1].lstrip()
    after = re.split(r"[\r\n]", text[offset : offset + _CONTEXT_LENGTH])[0].rstrip()
    return DetachedEdit(context=before + after, context_offset=len(before), edit=edit)


def _find_context[Edit](detached_edit: DetachedEdit[Edit], text: str) -> list[int]:
    """Return the offset of the token of `detached_edit` at each occurrence of its context."""
    matches = islice(re.finditer(re.escape(detached_edit.context), text), _MAX_CONTEXT_MATCHES)
    return [match.start() + detached_edit.context_offset for match in matches]


def _match_characters(old_block: str, new_block: str) -> list[Match]:
    """Return the common prefix, the common suffix and the equal ranges between them."""
    prefix_length = _measure_common_prefix(old_block, new_block)
    old_rest, new_rest = old_block[prefix_length:], new_block[prefix_length:]
    suffix_length = _measure_common_prefix(old_rest[::-1], new_rest[::-1])
    matcher = SequenceMatcher(
        a=old_rest[: min(len(old_rest) - suffix_length, _MAX_DIFF_LENGTH)],
        b=new_rest[: min(len(new_rest) - suffix_length, _MAX_DIFF_LENGTH)],
        autojunk=False,
    )
    return [
        Match(0, 0, prefix_length),
        Match(len(old_block) - suffix_length, len(new_block) - suffix_length, suffix_length),
        *(
            Match(prefix_length + old_start, prefix_length + new_start, length)
            for old_start, new_start, length in matcher.get_matching_blocks()
        ),
    ]


def _measure_common_prefix(first_text: str, second_text: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, first_text, second_text, strict=False)))
