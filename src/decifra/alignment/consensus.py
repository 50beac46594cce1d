"""Choose a code's values from the letters that are aligned with each of its occurrences."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from decifra.alignment.language_model import compute_text_cost
from decifra.alignment.plaintext import ILLEGIBLE_LETTER, AlignedSpan, KnownPlaintext
from decifra.keys import DOUBLE, NULL, SPACE

# A code without letters is a word space if this many of its occurrences are at word boundaries.
_MIN_SPACE_COUNT, _MIN_SPACE_FRACTION = 2, 0.8
# A code is a doubling sign if this many of its occurrences repeat the letter before them, and they
# outnumber its most frequent value by the lead.
_MIN_DOUBLING_COUNT, _MIN_DOUBLING_FRACTION, _MIN_DOUBLING_LEAD = 3, 0.7, 2
# A further value needs this many occurrences, or one fewer if the code is rare.
_MIN_POLYPHONE_COUNT, _MIN_POLYPHONE_FRACTION = 3, 0.12
_MAX_RARE_CODE_COUNT, _MAX_RARE_VALUE_COUNT = 11, 5
_MAX_POLYPHONE_LENGTH = 2  # a longer value is the code's only one, and is voted on by letter
_MIN_LETTER_VOTE_COUNT = 3
# Limits on breaking a tie with the language model.
_CONTEXT_LENGTH, _MAX_CONTEXT_COUNT, _MAX_TIED_VALUES = 3, 20, 8


def choose_values(spans: Sequence[AlignedSpan], plaintext: KnownPlaintext) -> list[str]:
    """Return the values of the code with `spans`, the most frequent first.

    The list is empty if every span has an illegible letter.
    """
    letters = plaintext.letters
    spans = [span for span in spans if ILLEGIBLE_LETTER not in letters[span.start : span.end]]
    counts = Counter(letters[start:end] for start, end, _ in spans)
    if not counts:
        return []
    max_count = max(counts.values())
    tied_values = [value for value, count in counts.items() if count == max_count]
    main_value = _break_tie(tied_values, spans, plaintext)
    if main_value == NULL:
        is_boundary = plaintext.is_word_boundary
        space_count = sum(bool(is_boundary[start]) for start, end, _ in spans if start == end)
        is_space = space_count >= max(_MIN_SPACE_COUNT, _MIN_SPACE_FRACTION * max_count)
        return [SPACE if is_space else NULL]
    doubling_count = sum(
        letters[max(start - 1, 0) : start] == letters[start:end] != "" for start, end, _ in spans
    )
    if doubling_count >= max(
        _MIN_DOUBLING_COUNT, _MIN_DOUBLING_FRACTION * len(spans), max_count + _MIN_DOUBLING_LEAD
    ):
        return [DOUBLE]
    if len(main_value) > _MAX_POLYPHONE_LENGTH:
        return [_vote_by_letter(main_value, counts)]
    is_rare = len(spans) <= _MAX_RARE_CODE_COUNT and max_count <= _MAX_RARE_VALUE_COUNT
    min_count = max(_MIN_POLYPHONE_COUNT - is_rare, _MIN_POLYPHONE_FRACTION * len(spans))
    values = [value for value, count in counts.most_common() if count >= min_count and value]
    return list(dict.fromkeys([main_value, *values]))


def _vote_by_letter(main_value: str, counts: Counter[str]) -> str:
    """Return the most frequent letter in each column of the values as long as `main_value`."""
    values = [value for value in counts.elements() if len(value) == len(main_value)]
    if len(values) < _MIN_LETTER_VOTE_COUNT:
        return main_value
    return "".join(Counter(column).most_common(1)[0][0] for column in zip(*values, strict=True))


def _break_tie(values: list[str], spans: Sequence[AlignedSpan], plaintext: KnownPlaintext) -> str:
    """Among `values` of the most probable length, return the one that reads best in context."""
    if len(values) == 1:
        return values[0]
    length_weights = defaultdict[int, float](float)
    for start, end, probability in spans:
        length_weights[end - start] += probability
    length = max(map(len, values), key=length_weights.__getitem__)
    letters = plaintext.letters
    contexts = [
        (letters[max(start - _CONTEXT_LENGTH, 0) : start], letters[end : end + _CONTEXT_LENGTH])
        for start, end, _ in spans[:_MAX_CONTEXT_COUNT]
    ]

    def compute_cost(value: str) -> int:
        texts = [left + value + right for left, right in contexts]
        return compute_text_cost(texts, plaintext.language)

    candidates = [value for value in values if len(value) == length]
    return min(candidates[:_MAX_TIED_VALUES], key=compute_cost)
