"""Detection of the labels that open the lines of a transcription, such as `01`, `R01` and `C:`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from decifra.documents.document import Line, Notice, Span, SpanKind

_SAMPLE_LINE_COUNT = 50
_MIN_LABELLED_FRACTION = 0.7  # of the sampled lines

# A page and a line, such as `P1.L05`. In that layout, cleartext stands in braces.
_PAGE_LINE_LABEL = re.compile(r"\s*[A-Za-z]{1,3}\d+[rv]?\.L?\d+:?(?=\s)")
_BRACED_TEXT = re.compile(r"\{([^{}]*)\}")

_NUMBERED_LABEL = re.compile(
    r"""\s*(?P<prefix>[\[(]?(?:[^\W\d_]{1,8}\.?\ ?)?(?:\d{1,4}[rv]?[.:_/-]?[A-Za-z]{0,4}(?<!\d))?)
    (?P<number>\d{1,5})(?P<suffix>[\])]?[.:]?(?=\s)|[\]):|,;])(?=\s*\S)""",
    re.VERBOSE,
)
_MARGIN_RULE = re.compile(r"\s*\|")  # between a label and its line
_MIN_STEP_FRACTION = 0.6  # of the pairs of adjacent labels, whose numbers differ by the usual step
_MIN_RISING_FRACTION = 0.5  # of the labels, those that restart the numbering included
# The steps that rule out chance: a bare number is also a code, and so is a number after a letter.
_MIN_STEP_COUNT = 3
_MIN_STEP_COUNT_FROM_ONE, _MIN_PUNCTUATED_STEP_COUNT = 2, 1  # for lines numbered 1, 2, ...

# A name that says what the line holds, perhaps after a line number: `C:`, `R01 plain:`.
_ROLE_LABEL = re.compile(r"\s*(?:\S{0,11}\d\S?\s+)?(?P<name>[^\W\d_]{1,12}) ?\d*:(?=\s+\S)")
_CIPHER_ROLE = re.compile(r"c|ct|(?:ci|cy)(?:ph|f)\w*|chiffre|code", re.IGNORECASE)
_KIND_BY_ROLE = {
    **dict.fromkeys(["p", "pt", "plain", "plaintext", "d", "deciphered"], SpanKind.PLAINTEXT),
    **dict.fromkeys(["clear", "cleartext"], SpanKind.CLEARTEXT),
    **dict.fromkeys(["note", "comment", "translation"], SpanKind.NOTE),
}
_MIN_CIPHER_ROLE_FRACTION = 0.25  # of the sampled lines, since each may have a gloss and a note
_MIN_CONSTANT_LABEL_COUNT = 3  # for a name that is no known role

type _SpanFinder = Callable[[Line], list[Span]]


class _Numbering(NamedTuple):
    """How the lines of a document are numbered."""

    shape: tuple[str, str]  # the text before and after the number, without digits
    first_number: int
    step: int
    has_margin_rule: bool


def mark_line_labels(lines: list[Line], notices: list[Notice]) -> list[Line]:
    """Return `lines` with a span for each label if most have one, and append to `notices`."""
    sample = [line.text for line in islice(filter(_may_have_label, lines), _SAMPLE_LINE_COUNT)]
    if _has_page_line_labels(sample):
        return [line.add_spans(_find_page_line_spans(line)) for line in lines]
    if find_spans := _infer_role_labels(sample):
        marked_lines = [line.add_spans(find_spans(line)) for line in lines]
    elif numbering := _infer_numbering(sample):
        marked_lines = list(_mark_line_numbers(lines, numbering))
    else:
        return lines
    labelled = [new for old, new in zip(lines, marked_lines, strict=True) if new is not old]
    if labelled:
        label = labelled[0].spans[0].text
        message = f"line labels such as {label!r} set aside, {len(labelled)} from here on"
        notices.append(Notice(labelled[0].number, message))
    return marked_lines


def _may_have_label(line: Line) -> bool:
    return not line.text.startswith("#") and not (line.spans and line.spans[0].start == 0)


def _create_label_span(match: re.Match[str]) -> Span:
    return Span(*match.span(), SpanKind.LABEL, match[0].strip())


def _has_page_line_labels(sample: list[str]) -> bool:
    labelled_count = sum(map(bool, map(_PAGE_LINE_LABEL.match, sample)))
    return len(sample) > 1 and labelled_count >= _MIN_LABELLED_FRACTION * len(sample)


def _find_page_line_spans(line: Line) -> list[Span]:
    if not (label := _PAGE_LINE_LABEL.match(line.text)):
        return []
    cleartext_spans = (
        Span(*match.span(), SpanKind.CLEARTEXT, match[1].strip())
        for match in _BRACED_TEXT.finditer(line.text)
    )
    return [_create_label_span(label), *cleartext_spans]


def _infer_role_labels(sample: list[str]) -> _SpanFinder | None:
    """Return a function that finds a line's spans, if the lines of cipher are labelled by name."""
    matches = (_ROLE_LABEL.match(text) for text in sample if ":" in text)
    name_counts = Counter(match["name"] for match in matches if match)
    if not name_counts or name_counts.total() < _MIN_LABELLED_FRACTION * len(sample):
        return None
    cipher_names = set(filter(_CIPHER_ROLE.fullmatch, name_counts))
    cipher_count = sum(map(name_counts.__getitem__, cipher_names))
    if cipher_count < _MIN_CIPHER_ROLE_FRACTION * len(sample):
        name, count = name_counts.most_common(1)[0]
        if count < max(_MIN_CONSTANT_LABEL_COUNT, _MIN_LABELLED_FRACTION * len(sample)):
            return None
        cipher_names = {name}

    def find_spans(line: Line) -> list[Span]:
        if not (label := _ROLE_LABEL.match(line.text)):
            return []
        if label["name"] in cipher_names:
            return [_create_label_span(label)]
        kind = _KIND_BY_ROLE.get(label["name"].lower(), SpanKind.NOTE)
        content = " ".join(line.text[label.end() :].split())
        return [_create_label_span(label), Span(label.end(), len(line.text), kind, content)]

    return find_spans


def _get_shape(label: re.Match[str]) -> tuple[str, str]:
    return re.sub(r"\d+[rv]?", "0", label["prefix"]), label["suffix"]


def _infer_numbering(sample: list[str]) -> _Numbering | None:
    """Return the numbering if most of `sample` starts with numbers that rise by a constant step."""
    labels = list(filter(None, map(_NUMBERED_LABEL.match, sample)))
    numbers = [int(label["number"]) for label in labels]
    first_number = min(numbers, default=0)  # a new page may start from it again
    steps = Counter(right - left for left, right in pairwise(numbers) if right != first_number)
    step, step_count = max(steps.items(), key=lambda item: item[::-1], default=(0, 0))
    if step < 1 or step_count < _MIN_STEP_FRACTION * steps.total():
        return None
    if step_count < _MIN_RISING_FRACTION * len(numbers):
        return None
    shape, shape_count = Counter(map(_get_shape, labels)).most_common(1)[0]
    min_step_count = _MIN_STEP_COUNT
    if step == first_number == 1:
        is_punctuated = shape[1] in (":", ")", "]") or labels[0]["number"].startswith("0")
        min_step_count = _MIN_PUNCTUATED_STEP_COUNT if is_punctuated else _MIN_STEP_COUNT_FROM_ONE
    if step_count < min_step_count or shape_count < _MIN_LABELLED_FRACTION * len(sample):
        return None
    has_margin_rule = all(_MARGIN_RULE.match(label.string, label.end()) for label in labels)
    return _Numbering(shape, first_number, step, has_margin_rule)


def _mark_line_numbers(lines: list[Line], numbering: _Numbering) -> Iterator[Line]:
    """Yield `lines` with their labels marked.

    A bare number that is out of sequence with both its neighbours is the first code of its line.
    """
    matches = (_NUMBERED_LABEL.match(line.text) for line in lines)
    labels = [
        match if match and _get_shape(match) == numbering.shape else None for match in matches
    ]
    numbers = [None, *(int(label["number"]) if label else None for label in labels), None]
    is_bare, previous_number = numbering.shape == ("", ""), None
    for line, label, next_number in zip(lines, labels, numbers[2:], strict=True):
        if label:
            number = int(label["number"])
            if (
                not is_bare
                or number == numbering.first_number
                or number - numbering.step == previous_number
                or number + numbering.step == next_number
            ):
                span = _create_label_span(label)
                if numbering.has_margin_rule and (rule := _MARGIN_RULE.match(line.text, span.end)):
                    span = span._replace(end=rule.end())
                line, previous_number = line.add_spans([span]), number
        yield line
