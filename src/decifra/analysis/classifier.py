"""A decision tree that classifies a cipher by its statistics."""

import string
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decifra.analysis.diagnosis import MIN_TOKEN_COUNT, CipherKind, Diagnosis
from decifra.analysis.statistics import (
    IntArray,
    Period,
    compute_alternation_z_score,
    compute_index_of_coincidence,
    compute_repetition_z_score,
    encode_tokens,
    estimate_alphabet_size,
    find_best_period,
)
from decifra.documents import Ciphertext, Token
from decifra.fit.repetition import count_novel_tokens

_SAMPLE_TOKEN_COUNT = 5000  # for the tests that depend on token order

# The tokens from which the solver usually succeeds: in total, and for each distinct code.
_REQUIRED_TOKENS = {
    CipherKind.SIMPLE: (60, 0),
    CipherKind.HOMOPHONIC: (150, 4),
    CipherKind.NOMENCLATOR: (800, 5),
}
# A homophonic cipher may well have syllables, and so need as many tokens as a nomenclator, if it
# reaches one of these pairs: its distinct codes, and their product with the index of coincidence.
_SYLLABIC_SIZES_AND_SKEWS = ((37, 2.0), (70, 1.6), (100, 0.0))

# Periodicity. Several alphabets flatten the frequencies, so a period in a text whose index of
# coincidence (IC) is not flat is more likely a refrain, and needs the higher z-score.
_MAX_FLAT_IC = 0.058
_MIN_FLAT_PERIOD_Z_SCORE, _MIN_PERIOD_Z_SCORE = 4.5, 8.0
_MIN_COLUMN_IC, _MIN_COLUMN_IC_RATIO = 0.045, 1.15
_MIN_POLYALPHABETIC_SIZE = 13  # distinct codes

# Letters at their natural frequencies. The alternation z-score of a language is about a third of
# the square root of the token count, and that of shuffled letters is 0.
_MIN_NATURAL_IC = 0.05
_MIN_ALTERNATION_Z_SCORE, _MIN_ALTERNATION_RATE = 1.5, 0.1

# Repetition z-scores that show order, its absence, and its absence even in a short text.
_ORDERED_Z_SCORE, _UNORDERED_Z_SCORE, _SHORT_UNORDERED_Z_SCORE = 3.0, 2.5, 2.0
# A substitution shows order from this many tokens times its distinct codes to the power 1.5.
_ORDER_LENGTH_FACTOR = 1.8
# The IC times the alphabet size is 1 for uniform frequencies, and grows with their skew.
_MAX_UNIFORM_SKEW, _MIN_NOMENCLATOR_SKEW = 1.2, 2.6
_MAX_SHORT_RANDOM_SIZE = 32  # uniform use of so few codes fits no substitution, in any order

# Frequencies. Sizes are numbers of distinct codes.
_MAX_DIGIT_SIZE, _MIN_DIGIT_SAMPLE, _MAX_DEGENERATE_SIZE = 10, 60, 5
_MIN_DIGIT_FRACTION = 0.9  # of the tokens; more than any ten letters of a language have
_MIN_CODEBOOK_SIZE, _MIN_ESTIMATED_CODEBOOK_SIZE = 700, 200
_MIN_CODEBOOK_SINGLETON_FRACTION = 0.25  # of the tokens
_MAX_ALPHABET_SIZE = 36
_MIN_SIMPLE_IC = 0.052
_MIN_CODE_WORD_COUNT, _MIN_LETTER_CODE_COUNT = 8, 18
_CODE_WORD_LENGTHS = (3, 4)  # digits
_MIN_LETTER_FREQUENCY_RATIO = 2.5  # of the mean counts of short codes and code words


class _Classification(NamedTuple):
    kind: CipherKind
    reasons: list[str]
    period: int | None = None


def classify_cipher(ciphertext: Ciphertext) -> Diagnosis:
    """Classify `ciphertext` as it is segmented. This takes a few milliseconds."""
    code_counts = Counter(token.code for token in ciphertext.tokens if not token.is_illegible)
    coincidence = compute_index_of_coincidence(_to_array(code_counts))
    sample = ciphertext.tokens[:_SAMPLE_TOKEN_COUNT]
    kind, reasons, period = _classify_tokens(sample, code_counts, coincidence)
    may_have_syllables = kind is CipherKind.HOMOPHONIC and any(
        len(code_counts) >= size and coincidence * len(code_counts) >= skew
        for size, skew in _SYLLABIC_SIZES_AND_SKEWS
    )
    required_kind = CipherKind.NOMENCLATOR if may_have_syllables else kind
    min_token_count, tokens_per_code = _REQUIRED_TOKENS.get(required_kind, (0, 0))
    code_ids = encode_tokens([token for token in ciphertext.tokens if not token.is_illegible])
    return Diagnosis(
        kind=kind,
        reasons=reasons,
        period=period,
        token_count=code_counts.total(),
        novel_token_count=count_novel_tokens(code_ids),
        symbol_count=len(code_counts),
        index_of_coincidence=coincidence,
        tokens_needed=max(min_token_count, tokens_per_code * len(code_counts)) or None,
    )


def _to_array(code_counts: Counter[str]) -> IntArray:
    return np.fromiter(code_counts.values(), np.intp)


def _classify_tokens(
    sample: Sequence[Token], code_counts: Counter[str], coincidence: float
) -> _Classification:
    """Classify from a `sample` and the whole text's `code_counts` and index of `coincidence`."""
    if code_counts.total() < MIN_TOKEN_COUNT:
        reason = f"Fewer than {MIN_TOKEN_COUNT} tokens show too little."
        return _Classification(CipherKind.UNKNOWN, [reason])
    code_ids = encode_tokens(sample)
    period = find_best_period(code_ids)
    if _is_significant(period, coincidence) and len(code_counts) >= _MIN_POLYALPHABETIC_SIZE:
        reason = (
            f"Symbols {period.length} positions apart have an index of coincidence of "
            f"{period.coincidence:.3f}, against {coincidence:.3f} in the whole text."
        )
        return _Classification(CipherKind.POLYALPHABETIC, [reason], period.length)
    alternation = compute_alternation_z_score([token.code for token in sample])
    if alternation is not None and coincidence > _MIN_NATURAL_IC:
        return _classify_natural_letters(alternation, len(sample))
    alphabet_size = estimate_alphabet_size(_to_array(code_counts))
    kind, reasons, _ = _classify_substitution(code_counts, coincidence, alphabet_size)
    repetition = compute_repetition_z_score(code_ids)
    if repetition > _ORDERED_Z_SCORE:
        reason = "Sequences of symbols repeat more often than in random text."
        return _Classification(kind, [*reasons, reason])
    is_long_enough = len(sample) >= _ORDER_LENGTH_FACTOR * len(np.unique(code_ids)) ** 1.5
    is_unordered = is_long_enough and repetition < _UNORDERED_Z_SCORE
    unordered_clause = "Runs of symbols recur no more than when the text is shuffled"
    if coincidence * alphabet_size < _MAX_UNIFORM_SKEW and (
        is_unordered
        or (repetition < _SHORT_UNORDERED_Z_SCORE and alphabet_size <= _MAX_SHORT_RANDOM_SIZE)
    ):
        reasons = ["All symbols are about as common.", f"{unordered_clause}."]
        return _Classification(CipherKind.RANDOM, reasons)
    if is_unordered:
        reasons = [
            "Some symbols are far commoner than others, as in a substitution.",
            f"{unordered_clause}, so their order seems changed as well.",
        ]
        return _Classification(CipherKind.TRANSPOSITION, reasons)
    reason = "The text is too short for its repeats to tell it from shuffled symbols."
    return _Classification(kind, [*reasons, reason])


def _is_significant(period: Period, coincidence: float) -> bool:
    """Return whether `period` indicates several alphabets, given the overall `coincidence`."""
    min_z_score = _MIN_FLAT_PERIOD_Z_SCORE if coincidence < _MAX_FLAT_IC else _MIN_PERIOD_Z_SCORE
    min_coincidence = max(_MIN_COLUMN_IC, _MIN_COLUMN_IC_RATIO * coincidence)
    return period.z_score > min_z_score and period.coincidence > min_coincidence


def _classify_natural_letters(alternation: float, token_count: int) -> _Classification:
    """Tell plaintext from a transposition by the `alternation` z-score of its vowels."""
    frequency_reason = "The letters that are common in a language are common here."
    if alternation > max(_MIN_ALTERNATION_Z_SCORE, _MIN_ALTERNATION_RATE * token_count**0.5):
        reason = "Vowels and consonants alternate as in words."
        return _Classification(CipherKind.UNENCIPHERED, [frequency_reason, reason])
    reason = "Vowels and consonants do not alternate as in words."
    return _Classification(CipherKind.TRANSPOSITION, [frequency_reason, reason])


def _classify_substitution(
    code_counts: Counter[str], coincidence: float, alphabet_size: float
) -> _Classification:
    """Return the kind of substitution that the frequencies suggest, assuming that it is one."""
    size, token_count = len(code_counts), code_counts.total()
    singleton_count = sum(count == 1 for count in code_counts.values())
    singleton_clause = f"{singleton_count:,} of the {size:,} symbols occur only once"
    if size <= (_MAX_DIGIT_SIZE if token_count >= _MIN_DIGIT_SAMPLE else _MAX_DEGENERATE_SIZE):
        reason = f"Only {size} symbols: too few for an alphabet."
        return _Classification(CipherKind.UNKNOWN, [reason])
    digit_count = sum(code_counts[digit] for digit in string.digits)
    if token_count >= _MIN_DIGIT_SAMPLE and digit_count >= _MIN_DIGIT_FRACTION * token_count:
        reason = "Nearly all tokens are single digits, which are too few for an alphabet."
        return _Classification(CipherKind.UNKNOWN, [reason])
    if size >= _MIN_CODEBOOK_SIZE or (
        alphabet_size >= _MIN_ESTIMATED_CODEBOOK_SIZE
        and singleton_count >= _MIN_CODEBOOK_SINGLETON_FRACTION * token_count
    ):
        reason = f"{singleton_clause}, which points to a key of {alphabet_size:,.0f} codes or more."
        return _Classification(CipherKind.CODEBOOK, [reason])
    if size > _MAX_ALPHABET_SIZE:
        is_skewed = alphabet_size * coincidence > _MIN_NOMENCLATOR_SKEW
        if is_skewed and singleton_count >= _MIN_CODE_WORD_COUNT:
            reason = f"{singleton_clause}, beside a core of common ones: code words among letters."
            return _Classification(CipherKind.NOMENCLATOR, [reason])
        if length := _find_code_word_length(code_counts):
            reason = (
                f"Many rare codes have {length} digits or more, and the common ones have fewer."
            )
            return _Classification(CipherKind.NOMENCLATOR, [reason])
    subject = f"{size:,} symbols with an index of coincidence of {coincidence:.3f}"
    if coincidence > _MIN_SIMPLE_IC and size - singleton_count <= _MAX_ALPHABET_SIZE:
        reason = f"{subject} are like an alphabet; languages have 0.055 to 0.08."
        return _Classification(CipherKind.SIMPLE, [reason])
    reason = f"{subject} are more, or more evenly used, than a language's letters."
    return _Classification(CipherKind.HOMOPHONIC, [reason])


def _find_code_word_length(code_counts: Counter[str]) -> int | None:
    """Return a length from which numeric codes are many and rare, unlike the shorter codes."""
    for length in _CODE_WORD_LENGTHS:
        long_counts = [
            count for code, count in code_counts.items() if len(code) >= length and code.isdigit()
        ]
        short_counts = [count for code, count in code_counts.items() if len(code) < length]
        if (
            len(long_counts) >= _MIN_CODE_WORD_COUNT
            and len(short_counts) >= _MIN_LETTER_CODE_COUNT
            and _MIN_LETTER_FREQUENCY_RATIO * np.mean(long_counts) < np.mean(short_counts)
        ):
            return length
    return None
