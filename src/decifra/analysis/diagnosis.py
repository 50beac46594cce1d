"""The result of classifying a cipher, with advice for the user."""

from dataclasses import dataclass
from enum import StrEnum

MIN_TOKEN_COUNT = 25  # for any classification
_MIN_TOKENS_PER_SYMBOL = 3  # With fewer, a cipher of any kind is seldom solved.


class CipherKind(StrEnum):
    """The classes that the statistics distinguish."""

    SIMPLE = "simple substitution"
    HOMOPHONIC = "homophonic"
    NOMENCLATOR = "nomenclator"
    CODEBOOK = "codebook"
    TRANSPOSITION = "transposition"
    UNENCIPHERED = "unenciphered"
    POLYALPHABETIC = "periodic polyalphabetic"
    RANDOM = "random"
    UNKNOWN = "unknown"


_SEGMENTATION_ADVICE = "Check the segmentation of the text into codes."
_ADVICE_BY_KIND = {
    CipherKind.CODEBOOK: "A codebook is not read from the text alone: look for its key, or for a "
    "deciphered letter in the same code.",
    CipherKind.TRANSPOSITION: "The solver seeks columnar, rail fence and route transpositions. "
    "Check that no symbol is missing or added, because one shifts all the columns.",
    CipherKind.UNENCIPHERED: "Try reading it as it stands, or backwards.",
    CipherKind.POLYALPHABETIC: "The solver seeks Vigenère and related keys with periods up to 30. "
    "Check that no letter is missing or added, because one shifts the rest of the key.",
    CipherKind.RANDOM: f"{_SEGMENTATION_ADVICE} If that is right, it is no substitution with one "
    "key.",
    CipherKind.UNKNOWN: _SEGMENTATION_ADVICE,
}


@dataclass(frozen=True)
class Diagnosis:
    """The likely kind of a cipher, the reasons, and whether the text is long enough to solve."""

    kind: CipherKind
    reasons: list[str]  # sentences
    period: int | None  # of a periodic polyalphabetic cipher
    token_count: int  # without illegible tokens
    novel_token_count: int  # without those that copy an earlier passage either
    symbol_count: int  # distinct codes
    index_of_coincidence: float
    tokens_needed: int | None  # for a likely solution; None for a kind that is not solved

    @property
    def long_enough(self) -> bool | None:
        """Whether the solver has enough tokens, or None if it does not read this kind."""
        if self.tokens_needed is None:
            return False if self.token_count < MIN_TOKEN_COUNT else None
        return self.novel_token_count >= self.tokens_needed

    @property
    def advice(self) -> str:
        """What could help if the cipher stays unsolved."""
        return self.format_advice()

    def format_advice(
        self, *, has_language: bool = False, has_crib: bool = False, has_key: bool = False
    ) -> str:
        """Return `advice` for a user who has already given a language, a crib or a partial key."""
        crib = "another crib" if has_crib else "a crib"
        key = "more of the key" if has_key else "a part of the key"
        more_text = f"More text in the same key, {crib} or {key} would help."
        if self.tokens_needed is None:
            advice = _ADVICE_BY_KIND[self.kind]
            return f"{advice} {more_text}" if self.kind is CipherKind.UNKNOWN else advice
        size = f"{self.token_count:,} tokens for {self.symbol_count:,} symbols"
        if self.long_enough:
            return (
                f"The text is long enough: {size}. If it stays unsolved, check the transcription "
                f"and its segmentation, or give {'' if has_language else 'the language or '}{crib}."
            )
        if self.token_count >= self.tokens_needed:
            size += f", of which only {self.novel_token_count:,} repeat no earlier passage"
        is_short = self.novel_token_count < _MIN_TOKENS_PER_SYMBOL * self.symbol_count
        return (
            f"The text {'is short' if is_short else 'may be too short'}: {size}. Such a cipher "
            f"is usually solved from about {self.tokens_needed:,} tokens. {more_text}"
        )
