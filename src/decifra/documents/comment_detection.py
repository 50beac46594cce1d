"""Detection of titles and comments in plain files, where `#` may also be a cipher symbol."""

import re
from collections import Counter

from decifra.documents.text_sample import SAMPLE_CHARACTER_COUNT, has_regular_groups

_WORD = re.compile(r"[^\W\d_]{3,}")
_HORIZONTAL_RULE = re.compile(r"\s*([-=*_~])\1{3,}\s*")
_COMMENT_PREFIXES = ("#", "//")

_MAX_TITLE_ROWS = 8
_MAX_TITLE_LENGTH = 300  # characters
_MAX_TITLE_WORD_LENGTH = 30  # characters; a longer run of letters is cipher, whatever follows
_MIN_PROSE_WORDS = 3  # a row with this many new words is prose whatever their length
_MAX_WORD_LENGTH = 15  # characters; longer items are unspaced cipher
_MIN_UNIQUE_WORD_FRACTION = 0.25  # of the body's characters, for it to resemble prose
_MIN_ALPHABET_SAMPLE = 30  # characters of the body that show its alphabet
_MIN_FOREIGN_FRACTION = 0.6  # of a title's new letters, that the body never uses
_MIN_NEW_CHARACTER_FRACTION = 0.25  # of such a title's characters, that are in new words
_MIN_NEW_LETTER_FRACTION = 0.6  # of any other title's letters, that are in new words


def find_comment_rows(rows: list[str]) -> set[int]:
    """Return the indices of the `rows` that are prose about the cipher. No row may be blank."""
    prefixed: set[int] = set()
    if any(map("\n".join(rows).__contains__, _COMMENT_PREFIXES)):
        prefixed = {
            index for index, row in enumerate(rows) if row.lstrip().startswith(_COMMENT_PREFIXES)
        }
    unprefixed_rows = rows
    if prefixed:
        unprefixed_rows = [row for index, row in enumerate(rows) if index not in prefixed]
    if not unprefixed_rows:
        return {index for index in prefixed if len(_WORD.findall(rows[index])) >= _MIN_PROSE_WORDS}
    if not prefixed and not _WORD.search(rows[0]):
        return set()
    max_title_rows = min(_MAX_TITLE_ROWS, len(unprefixed_rows) // 2)
    body = _BodyProfile("\n".join(unprefixed_rows[max_title_rows:])[:SAMPLE_CHARACTER_COUNT])
    comments = {index for index in prefixed if body.is_comment(rows[index].strip())}
    for index, row in enumerate(rows[: len(prefixed) + max_title_rows]):
        if index not in comments:
            is_underline = comments and _HORIZONTAL_RULE.fullmatch(row)
            if not is_underline and not body.is_title(row):
                break
            comments.add(index)
    return comments


class _BodyProfile:
    """The features of the rows that are certainly cipher, with which other rows are compared."""

    def __init__(self, text: str) -> None:
        items = text.split()
        self.characters = set(text)
        self.character_count = len(text)
        self.word_counts = Counter(_WORD.findall(text))
        unique_length = sum(len(word) for word, count in self.word_counts.items() if count == 1)
        self.resembles_prose = unique_length > _MIN_UNIQUE_WORD_FRACTION * sum(map(len, items))
        self.is_unspaced = len(text) > _MAX_WORD_LENGTH * len(items)
        self.group_length = len(items[0]) if has_regular_groups(text) else 0

    def is_comment(self, row: str) -> bool:
        """Return whether `row`, which starts with a comment prefix, is a comment."""
        if row[0] in self.characters:
            return self.is_title(row)
        has_comment_spacing = row[1:2] in "# " or " " in row or not self.is_unspaced
        has_only_cipher_items = all(
            item in self.characters or item in self.word_counts for item in row[1:].split()
        )
        return has_comment_spacing and (not has_only_cipher_items or not row.strip("#/ "))

    def is_title(self, row: str) -> bool:
        """Return whether `row` has words that differ enough from the body to be prose."""
        words = _WORD.findall(re.sub(r"<[^<>]*>", "", row))
        new_words = [word for word in words if word not in self.word_counts]
        if not new_words or len(row) > _MAX_TITLE_LENGTH:
            return False
        if max(map(len, words)) > _MAX_TITLE_WORD_LENGTH:
            return False
        letters, items = "".join(new_words), row.split()
        foreign_fraction = sum(letter not in self.characters for letter in letters) / len(letters)
        if (
            foreign_fraction >= _MIN_FOREIGN_FRACTION
            and self.character_count >= _MIN_ALPHABET_SAMPLE
        ):
            return len(letters) >= _MIN_NEW_CHARACTER_FRACTION * sum(map(len, items))
        if self.character_count < _MIN_ALPHABET_SAMPLE and any(map(str.isalpha, self.characters)):
            return False  # So few letters may be the last line of a cipher that starts with `row`.
        if self.is_unspaced:
            return len(items) > 1 and len(words) > 1 and max(map(len, words)) < _MAX_WORD_LENGTH
        if self.group_length and self.resembles_prose:
            return sum(len(item) != self.group_length for item in items) > 1
        if self.resembles_prose:
            return False
        max_body_length = max(map(len, self.word_counts), default=0)
        is_distinct = (
            len(new_words) >= _MIN_PROSE_WORDS or max(map(len, new_words)) > max_body_length
        )
        return is_distinct and len(letters) >= _MIN_NEW_LETTER_FRACTION * sum(map(str.isalpha, row))
