"""The state of a project at one step of its history.

These models are the stored format, and the front end reads them too. A new field needs a default,
and any other change needs a migration. Large values are blobs that the state refers to by hash,
which keeps each step small.
"""

import secrets
from collections.abc import Iterable
from typing import Literal, get_args

from pydantic import BaseModel, Field

from decifra.decoding.results import ValueSource
from decifra.documents.line_region import LineRegion
from decifra.edition.edits import TextEdit
from decifra.errors import DecifraError

type BlobHash = str  # the hexadecimal SHA-256 of a blob's content
type ItemId = str  # identifies a text, key or image in every step, whatever its index and name
type Method = Literal["solve", "decode", "align"]
type KeyValues = dict[str, str | list[str] | None]  # by code

# The source of the values of a reading that does not record them.
SOURCE_BY_METHOD: dict[Method, ValueSource] = {
    "solve": "search",
    "decode": "key",
    "align": "plaintext",
}
RANK_BY_VERDICT = {"unsolved": 0, "partial": 1, "solved": 2, "read": 2}
_ID_BYTES = 6


class ProjectItem(BaseModel):
    """A text, key or image."""

    id: ItemId = Field(default_factory=lambda: secrets.token_hex(_ID_BYTES))
    name: str


class Emendation(BaseModel):
    """A value for one token. It applies while a token with `symbol` starts at its offset."""

    symbol: str
    value: str


class DetachedEdit[Edit](BaseModel):
    """The `edit` of a token that was deleted from the source. It returns if `context` does."""

    context: str  # the part of the line around the token
    context_offset: int  # of the token in `context`
    edit: Edit


class StoredTextEdits(BaseModel):
    """The changes to a reading other than emendations of tokens, such as capitals and notes."""

    edits: dict[int, list[TextEdit]] = {}  # by offset in the source, which overrides their own
    detached: list[DetachedEdit[list[TextEdit]]] = []


class StoredRegions(BaseModel):
    """The coordinates of a text's lines on its page images. Each is a JSON array of its fields."""

    regions: list[LineRegion]
    detached: list[tuple[str, LineRegion]] = []  # those of deleted lines, with the lines' text


class ProjectText(ProjectItem):
    """One transcription of a project."""

    source: BlobHash  # the transcription, with its cleartext tagged
    sheet: BlobHash  # a `SegmentedText`
    declared_boundary: str | None = None  # if the format of the imported file fixed the codes
    import_warnings: list[str] = []  # on what `source` lacks of that file
    reading: BlobHash | None = None  # a `StoredReading`
    plaintext: BlobHash | None = None  # a known plaintext; without one, PLAINTEXT tags are used
    ranking: BlobHash | None = None  # a `KeyRanking`
    text_edits: BlobHash | None = None  # a `StoredTextEdits`
    regions: BlobHash | None = None  # a `StoredRegions`
    emendations: dict[int, Emendation] = {}  # by offset in the source
    detached_emendations: list[DetachedEdit[Emendation]] = []

    def list_blobs(self) -> list[BlobHash]:
        """Return the hash of each blob that the text refers to."""
        optional_hashes = self.reading, self.plaintext, self.ranking, self.text_edits, self.regions
        return [self.source, self.sheet, *filter(None, optional_hashes)]


class Attachment(ProjectItem):
    """An uploaded file."""

    blob: BlobHash


class PageImage(Attachment):
    """An image of a page. If it has no `text_id`, it is offered with every text."""

    text_id: ItemId | None = None
    page: int | None = None


class RankedKey(BaseModel):
    """One entry of the ranking that `match` returns."""

    key_id: ItemId
    score: float
    language: str
    opens: bool


class KeyRanking(BaseModel):
    """The project's keys for one text, best first."""

    entries: list[RankedKey]
    is_text_unknown: bool = False  # format 1 did not record to which text a ranking applies


class HeldOutResult(BaseModel):
    """The outcome of trying a key on one text that it was not derived from."""

    name: str
    passes: bool
    summary: str


class HeldOutCheck(BaseModel):
    """The result of `validate`."""

    key_name: str | None  # None if each text's key was derived from the other texts
    results: list[HeldOutResult]


class ProjectState(BaseModel):
    """Everything that one step of the undo history records."""

    title: str = "Untitled"
    texts: list[ProjectText] = []  # all under one key
    images: list[PageImage] = []
    keys: list[Attachment] = []
    language: str | None = None
    year: int | None = None
    boundary: str | None = None
    family: str | None = None  # of ciphers, to which the search is restricted
    repairs: list[str] = []  # rules that correct the codes of every text
    pins: dict[str, str | None] = {}  # by code; "" is a null, and None is a code word
    method: Method | None = None  # it produced the readings
    reruns_after_edit: bool = True  # whether the method runs again without being requested
    key: Attachment | None = None  # to decode with, or for the method to complete
    finding: BlobHash | None = None  # a `MethodResult`
    stale: bool = False  # whether the method has not run since the last edit
    groups: list[list[ItemId]] | None = None  # the texts that appear to share a key
    validation: BlobHash | None = None  # a `HeldOutCheck`

    def format_settings(self) -> str:
        """Return the settings whose change restarts a search, as `MethodResult` stores them."""
        return f"{self.language} {self.year} {self.boundary} {self.family or ''}".rstrip()

    def get_job_inputs(self, action: str | None) -> object:
        """Return all that a job for `action` depends on. A change makes its result obsolete."""
        uses_plaintexts = action in ("align", "validate")
        texts = [(text.id, text.source, uses_plaintexts and text.plaintext) for text in self.texts]
        values = (
            (self.pins, self.method, self.key) if action in get_args(Method.__value__) else None
        )
        return self.format_settings(), self.repairs, texts, values

    def get_text(self, text_id: ItemId | None) -> ProjectText:
        """Return the text `text_id`, by default the first, or raise `DecifraError`."""
        if text_id is None and self.texts:
            return self.texts[0]
        return get_item(self.texts, text_id, "text")


class LayoutSpan(BaseModel):
    """A part of a line that is not cipher."""

    offset: int  # in the source
    length: int = 0  # in the source, with its markup
    kind: str  # a `SpanKind`
    text: str
    language: str | None


class LayoutRow(BaseModel):
    """One row of the interlinear view."""

    line: int
    page: int
    offset: int  # of the line in the source
    items: list[tuple[int, int] | LayoutSpan]  # a pair is a half-open range of token indices


class SegmentedText(BaseModel):
    """The tokens and the layout of a text under one segmentation."""

    boundary: str  # the `boundary` option, or `mixed`
    described: str  # the segmentation in words
    symbols: list[tuple[str, str | None]]  # each distinct symbol and its code, None if illegible
    picks: list[int]  # for each token, its index in `symbols`
    offsets: list[int]  # for each token, its offset in the source
    rows: list[LayoutRow]
    warnings: list[str]
    uncertain_tokens: list[int] = []  # the indices of those that the transcriber doubted

    def get_symbol_and_code(self, token_index: int) -> tuple[str, str | None]:
        return self.symbols[self.picks[token_index]]

    def find_token_index(self, offset: int) -> int:
        """Return the index of the token that starts at `offset`, or raise `DecifraError`."""
        try:
            return self.offsets.index(offset)
        except ValueError:
            raise DecifraError(
                f"No token starts at offset {offset}, because the segmentation has changed. "
                "Select the symbol again."
            ) from None


class StoredReading(BaseModel):
    """The method's values for the tokens of a `SegmentedText`, before pins and emendations."""

    readable: bool  # if False, the values are only the best candidate, and not a reading
    summary: str
    values: list[tuple[str | None, float]]  # each distinct spelling and confidence
    picks: list[int]  # for each token, its index in `values`
    word_starts: str  # for each token, "1" if a word starts at it, or else "0"
    sources: str = ""  # for each token, its index in `VALUE_SOURCES`; by default the method's
    reading_order: list[int] | None = None  # the token indices, if the text is transposed
    misfit_ranges: list[tuple[int, int]] = []  # of tokens under another key, which pins skip
    verdict: str | None = None  # by default the `MethodResult`'s
    notes: list[str] = []  # on this text alone

    def get_value_and_confidence(self, token_index: int) -> tuple[str | None, float]:
        return self.values[self.picks[token_index]]


class MethodResult(BaseModel):
    """The part of the method's result that all texts share."""

    verdict: str  # the solver's verdict; `read` or `unsolved` for the other methods
    language: str
    model: str | None
    boundary: str | None  # None if no single `boundary` option gives the segmentation
    settings: str  # `ProjectState.format_settings` when the method ran
    key: KeyValues
    alternatives: dict[str, list[tuple[str | None, float]]] = {}  # values and probabilities
    notes: list[str] = []
    letter_shares: dict[str, float] = {}  # the letter frequencies of the language model
    family: str = "substitution"
    key_file: str | None = None  # the whole key with its sources, unless it is the project's `key`
    is_cut_short: bool = False  # whether the user stopped the search


def get_item[Item: ProjectItem](items: Iterable[Item], item_id: ItemId | None, noun: str) -> Item:
    """Return the item with an ID from the front end, which may be out of date."""
    for item in items:
        if item.id == item_id:
            return item
    raise DecifraError(f"The project has no {noun} with the ID {item_id!r}. It has been removed.")


def create_unique_name(name: str, existing_names: Iterable[str]) -> str:
    """Return `name`, followed by a number in parentheses if it is among `existing_names`."""
    used_names, unique_name, number = set(existing_names), name, 1
    while unique_name in used_names:
        number += 1
        unique_name = f"{name} ({number})"
    return unique_name
