"""Conversion of a literal segmentation to another interpretation of its characters."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from decifra.documents.ciphertext import Ciphertext, Separator, Token
from decifra.documents.document import Line, Notice, Span, SpanKind
from decifra.documents.interpretation import LITERAL, Interpretation
from decifra.probability import compute_dirichlet_multinomial_cost

_APOSTROPHES = frozenset("'’")
# The letters after an apostrophe that make a word of their own: l'armée, but not can't.
_MIN_ELIDED_WORD_LENGTH = 3
_NUMERAL_CLASS = "0"

# The code for what an interpretation leaves out, in nats.
_OUTCOME_WEIGHT = 0.5  # of each outcome in the Dirichlet prior
_SPELLING_COST = 3.0  # of each character of a mark's first occurrence
_DIGIT_COST = math.log(10)


def apply_interpretation(literal: Ciphertext, interpretation: Interpretation) -> Ciphertext:
    """Return the `literal` segmentation under `interpretation`, or unchanged if no token remains.

    Punctuation and numerals become spans of a copy of the document, so they stay in the reading.
    """
    if interpretation == LITERAL:
        return literal
    tokens, verbatim_runs = _split_tokens(literal.tokens, interpretation)
    if not tokens:
        return literal
    side_cost = _compute_verbatim_cost(tokens, verbatim_runs) if verbatim_runs else 0.0
    if interpretation.ignores_case:
        side_cost += _compute_case_cost(tokens)
        tokens = _fold_case(tokens)
    spans_by_line: dict[int, list[Span]] = defaultdict(list)
    lines = {line.number: line for line in literal.document.lines}
    for run in verbatim_runs.values():
        for line_number, line_tokens in groupby(run, key=lambda token: token.line):
            spans_by_line[line_number] += _create_spans(lines[line_number], list(line_tokens))
    marked_lines = tuple(line.add_spans(spans_by_line[number]) for number, line in lines.items())
    document = replace(literal.document, lines=marked_lines)
    notice = Notice(literal.tokens[0].line, "; ".join(interpretation.describe_choices()))
    notices = (*literal.notices, notice)
    return Ciphertext(document, literal.boundary, tokens, notices, interpretation, side_cost)


def _split_tokens(
    literal_tokens: Sequence[Token], interpretation: Interpretation
) -> tuple[list[Token], dict[int, list[Token]]]:
    """Return the cipher tokens, and the verbatim tokens by the index of the cipher token after."""
    marks = frozenset(interpretation.punctuation)
    has_gaps = bool(interpretation.word_separator) or any(
        token.separator is Separator.GAP for token in literal_tokens
    )
    tokens: list[Token] = []
    verbatim_runs: dict[int, list[Token]] = defaultdict(list)
    pending_separator = Separator.NONE
    for index, token in enumerate(literal_tokens):
        pending_separator = max(pending_separator, token.separator)
        if token.code == interpretation.word_separator:
            pending_separator = max(pending_separator, Separator.GAP)
        elif interpretation.keeps_numerals and token.code.isdecimal():
            verbatim_runs[len(tokens)].append(token)
            pending_separator = Separator.BREAK
        elif token.code in marks:
            letter_count = _count_attached_letters(literal_tokens, index + 1)
            if token.code == "?" and letter_count and has_gaps:  # an unread letter
                tokens.append(Token(*token[:2], pending_separator, *token[3:6], True, (), True))
                pending_separator = Separator.NONE
                continue
            verbatim_runs[len(tokens)].append(token)
            is_contraction = token.code in _APOSTROPHES and letter_count < _MIN_ELIDED_WORD_LENGTH
            if has_gaps and not is_contraction:
                pending_separator = max(pending_separator, Separator.GAP)
        else:
            is_same = pending_separator is token.separator
            tokens.append(token if is_same else token._replace(separator=pending_separator))
            pending_separator = Separator.NONE
    return tokens, verbatim_runs


def _count_attached_letters(tokens: Sequence[Token], start: int) -> int:
    """Return how many letters follow from `start` with no gap, up to `_MIN_ELIDED_WORD_LENGTH`."""
    count = 0
    for token in tokens[start : start + _MIN_ELIDED_WORD_LENGTH]:
        if token.separator or not token.code.isalpha():
            break
        count += 1
    return count


def _create_spans(line: Line, tokens: list[Token]) -> list[Span]:
    """Return a span for each group of adjacent `tokens`, with the spaces that a reading needs."""
    ranges: list[list[int]] = []
    for token in tokens:
        if ranges and not line.text[ranges[-1][1] : token.place].strip():
            ranges[-1][1] = token.place + 1
        else:
            ranges.append([token.place, token.place + 1])
    spans = []
    for start, end in ranges:
        text = " ".join(line.text[start:end].split())
        follows_space = line.text[start - 1 : start].isspace() or text[0].isdecimal()
        precedes_space = line.text[end : end + 1].isspace() or text[-1] in ".,;:!?"
        padded_text = " " * follows_space + text + " " * precedes_space
        spans.append(Span(start, end, SpanKind.VERBATIM, padded_text))
    return spans


def _fold_case(tokens: list[Token]) -> list[Token]:
    """Return `tokens` with every code in the more frequent case. Symbols stay as written."""
    counts = Counter(token.code for token in tokens)
    balance = sum(count * (code.isupper() - code.islower()) for code, count in counts.items())
    fold = str.upper if balance > 0 else str.lower
    folded_codes = {code: fold(code) for code in counts if code != fold(code) and code != "ß"}
    return [
        token._replace(code=folded_codes[token.code]) if token.code in folded_codes else token
        for token in tokens
    ]


def _compute_adaptive_cost(events: Iterable[tuple[Hashable, Hashable]]) -> float:
    """Return the nats that encode the outcome of each (context, outcome) pair in its context."""
    counts_by_context: dict[Hashable, list[int]] = defaultdict(list)
    for (context, _), count in Counter(events).items():
        counts_by_context[context].append(count)
    return sum(
        compute_dirichlet_multinomial_cost(
            ((count, _OUTCOME_WEIGHT) for count in counts), unseen_weight=_OUTCOME_WEIGHT
        )
        for counts in counts_by_context.values()
    )


def _compute_case_cost(tokens: list[Token]) -> float:
    """Return the nats that say which letters are capitals, given the word starts."""
    are_upper = [token.code.isupper() for token in tokens]
    starts_word = (bool(token.separator) for token in tokens)
    contexts = zip(starts_word, [False, *are_upper], strict=False)
    return _compute_adaptive_cost(zip(contexts, are_upper, strict=True))


def _compute_verbatim_cost(tokens: list[Token], verbatim_runs: dict[int, list[Token]]) -> float:
    """Return the nats that restore the punctuation and numerals, given the word starts."""
    digit_count, outcomes = 0, {}
    for index, run in verbatim_runs.items():
        digit_count += sum(token.code.isdecimal() for token in run)
        classes = (_NUMERAL_CLASS if token.code.isdecimal() else token.code for token in run)
        outcomes[index] = "".join(character for character, _ in groupby(classes))
    events = ((bool(token.separator), outcomes.get(index)) for index, token in enumerate(tokens))
    spelling_cost = _SPELLING_COST * sum(map(len, set(outcomes.values())))
    return _compute_adaptive_cost(events) + spelling_cost + _DIGIT_COST * digit_count
