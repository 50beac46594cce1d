"""The result that solving, decoding and aligning share: a value and its source for each token."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

from decifra.decoding.names import is_name
from decifra.decoding.readings import join_words_across_lines, mark_doubtful_letters
from decifra.documents import Ciphertext, format_reading
from decifra.documents.line_layout import list_token_regions
from decifra.errors import DecifraError, convert_to_list
from decifra.keys import UNKNOWN, Entry, Key

type ValueSource = Literal["key", "plaintext", "search", "pin", "emendation"]

VALUE_SOURCES: tuple[ValueSource, ...] = ("key", "plaintext", "search", "pin", "emendation")
LOW_CONFIDENCE_THRESHOLD = 0.8  # Readings mark the values whose confidence is below this.


class TokenValue(NamedTuple):
    """One token as written, with its value and the probability that the value is right."""

    symbol: str
    value: str | None  # "" for a null, " " for a word space, and None if it is unknown.
    confidence: float


@dataclass(frozen=True)
class Decipherment:
    """The values of a text's tokens.

    `tokens`, `ciphertext.tokens`, `word_starts` and `sources` have one item for each token.
    Reports also use these fields of a subclass: `verdict`, `opens` or `fits`, which say whether the
    values are a reading at all; `model`; `notes`; and `key`, a mapping from codes to values.
    """

    DEFAULT_SOURCE: ClassVar[ValueSource] = "key"  # Of all tokens, if `sources` is not given.

    file: str
    tokens: list[TokenValue] = field(repr=False)
    language: str
    ciphertext: Ciphertext = field(repr=False)  # Its tokens have their positions in the document.
    word_starts: Sequence[bool] = field(repr=False)  # Whether a word starts at each token.
    # The token indices in plaintext order, if a transposition makes that differ from their own.
    reading_order: Sequence[int] | None = field(default=None, repr=False, kw_only=True)
    # What each value rests on.
    sources: Sequence[ValueSource] = field(default=(), repr=False, kw_only=True)
    # The source of each code's entry in the key. By default it is that of the code's tokens.
    key_sources: Mapping[str, ValueSource] = field(default_factory=dict, repr=False, kw_only=True)
    # By token index: the spelling, with capitals, of each value that is a name.
    names: Mapping[int, str] = field(default_factory=dict, repr=False, kw_only=True)
    # By token index: the value that an emendation has replaced.
    original_values: Mapping[int, str | None] = field(
        default_factory=dict, repr=False, kw_only=True
    )

    def __post_init__(self) -> None:
        if not self.sources:
            object.__setattr__(self, "sources", [self.DEFAULT_SOURCE] * len(self.tokens))
        if not self.key_sources:
            key_sources = {
                token.code: source
                for token, source in zip(self.ciphertext.tokens, self.sources, strict=True)
                if source != "emendation" and not token.is_illegible
            }
            object.__setattr__(self, "key_sources", key_sources)

    def order_for_reading[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        """Return `items`, of which there is one for each token, in the order of the plaintext."""
        return items if self.reading_order is None else [items[i] for i in self.reading_order]

    @cached_property
    def plaintext(self) -> str:
        """The concatenated values, with `?` for an unknown one."""
        tokens = self.order_for_reading(self.tokens)
        return "".join("?" if token.value is None else token.value for token in tokens)

    @property
    def reading(self) -> str:
        """The plaintext in words and in the manuscript's lines, with the cleartext in position."""
        return self.format_reading()

    @cached_property
    def source_totals(self) -> dict[str, int]:
        """The number of tokens with a value from each source, and of those that are `unknown`."""
        counts = Counter(
            "unknown" if token.value is None else source
            for token, source in zip(self.tokens, self.sources, strict=True)
        )
        return {source: counts[source] for source in (*VALUE_SOURCES, "unknown")}

    def get_spelling(self, index: int) -> str | None:
        """Return the value of the token at `index`, with its capitals if it is a name."""
        return self.names.get(index) or self.tokens[index].value

    def get_confidence(self, index: int) -> float | None:
        """Return the confidence of the token at `index`, or None if it is an emendation."""
        return None if self.sources[index] == "emendation" else self.tokens[index].confidence

    def emend_tokens(self, values: Mapping[int, str | None]) -> Self:
        """Return a copy in which the token at each index of `values` has that value.

        A value is as `parse_named_value` returns it. The key and the other tokens do not change.
        """
        tokens, sources = list(self.tokens), list(self.sources)
        names, original_values = dict(self.names), dict(self.original_values)
        for index, value in values.items():
            check_token_index(index, len(tokens))
            original_values.setdefault(index, self.get_spelling(index))
            confidence = float(value is not None)
            tokens[index] = TokenValue(tokens[index].symbol, value and value.lower(), confidence)
            sources[index] = "emendation"
            names.pop(index, None)
            if value and is_name(value):
                names[index] = value
        return replace(
            self, tokens=tokens, sources=sources, names=names, original_values=original_values
        )

    def build_key(self) -> Key:
        """Return the key of this result, with the spelling of names and each entry's source."""
        cipher_tokens = self.ciphertext.tokens
        spellings = {
            (cipher_tokens[index].code, name.lower()): name for index, name in self.names.items()
        }
        entries = (
            Entry(code, spellings.get((code, value), value)).annotate(
                source=self.key_sources.get(code, self.DEFAULT_SOURCE)
            )
            for code, value, *_ in Key.from_mapping(self._get_key_values()).entries
        )
        return Key(tuple(entries))

    def format_reading(self, mark_low_confidence: bool = False) -> str:
        """Return the reading. `mark_low_confidence` puts a dot below each uncertain letter."""
        texts = []
        for index, (_, value, confidence) in enumerate(self.tokens):
            text = "?" if value is None else self.names.get(index, value)
            if mark_low_confidence and confidence < LOW_CONFIDENCE_THRESHOLD:
                text = mark_doubtful_letters(text)
            texts.append(" " + text if self.word_starts[index] else text)
        joined_texts = join_words_across_lines(
            self.ciphertext.tokens, self.order_for_reading(texts)
        )
        return format_reading(self.ciphertext, joined_texts)

    def to_json(self) -> dict[str, Any]:
        """Return the JSON fields that `solve`, `decode` and `align` have in common."""
        tokens: list[dict[str, Any]] = [
            {"symbol": symbol, "value": value, "confidence": confidence, "source": source}
            for (symbol, value, confidence), source in zip(self.tokens, self.sources, strict=True)
        ]
        for index, token in enumerate(tokens if "emendation" in self.sources else ()):
            token["confidence"] = self.get_confidence(index)
        for index, original_value in self.original_values.items():
            tokens[index]["original_value"] = original_value
        regions = list_token_regions(self.ciphertext)
        return {
            "file": self.file,
            **({"regions": regions} if regions else {}),
            "tokens": tokens,
            "plaintext": self.plaintext,
            "reading": self.reading,
            "language": self.language,
            "source_totals": self.source_totals,
            "key_sources": dict(self.key_sources),
        } | ({} if self.reading_order is None else {"reading_order": list(self.reading_order)})

    def _get_key_values(self) -> Mapping[str, str | list[str] | None]:
        """Return the field `key` of a subclass, or else the values that the tokens have."""
        if isinstance(key := getattr(self, "key", None), Mapping):
            return key
        values_by_code: dict[str, dict[str, None]] = {}
        for index, token in enumerate(self.ciphertext.tokens):
            if self.sources[index] != "emendation" and not token.is_illegible:
                value = self.tokens[index].value
                values = values_by_code.setdefault(token.code, {})
                values[UNKNOWN if value is None else value] = None
        return {code: list(values) for code, values in values_by_code.items()}


def get_entry_source(entry: Entry) -> ValueSource:
    """Return the source that a key records for `entry`. Any other text, or none, means `key`."""
    return parse_source_name(entry.get_annotation("source"))


def parse_source_name(text: str) -> ValueSource:
    """Return the source that `text` names, or else `key`."""
    return next((source for source in VALUE_SOURCES if source == text.lower()), "key")


def list_results(results: Decipherment | Iterable[Decipherment]) -> list[Decipherment]:
    """Return `results`, which is one result or several, as a list."""
    return convert_to_list(results, "results", Decipherment)


def check_token_index(index: object, token_count: int) -> None:
    """Raise `DecifraError` unless `index` is the index of one of `token_count` tokens."""
    if not isinstance(index, int) or not 0 <= index < token_count:
        raise DecifraError(f"a token index must be from 0 to {token_count - 1}, got {index!r}")
