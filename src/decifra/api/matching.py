"""`match`: find a letter's key in an archive, and the letters that share a key."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import is_not
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from decifra.api.cleartext import exclude_cleartext
from decifra.api.decoding import KeySource, load_key
from decifra.api.sources import Source, get_source_name, load_document
from decifra.decoding.candidate_texts import SAMPLE_CODE_COUNT, CandidateText, list_candidate_texts
from decifra.decoding.fingerprints import Fingerprint, compute_fingerprint
from decifra.decoding.grouping import group_texts
from decifra.decoding.key_index import KeyIndex
from decifra.decoding.key_ranking import KeyEvaluation, KeyRanker
from decifra.decoding.language_ranking import LanguageFit, rank_languages
from decifra.documents import Ciphertext, Document, Notice, pause_garbage_collection
from decifra.documents.segmentation import list_segmentations
from decifra.errors import DecifraError, convert_to_list
from decifra.files import check_encoding
from decifra.keys import Key
from decifra.keys.leading_zeros import infer_code_width, match_leading_zeros, pad_codes
from decifra.models.model import LanguageModel
from decifra.models.registry import choose_models

type KeySources = KeySource | Iterable[KeySource]  # A path may be a directory.

SCORE_EXPLANATION = (
    "The score says how much the decipherment with a key resembles language. It compares keys on "
    "one letter. A wrong key scores about 0 or less, and a key that opens the letter above 0."
)


@dataclass(frozen=True)
class KeyMatch:
    """How well one key reads one letter."""

    key: str  # The key file's path, or the `Key`'s name.
    score: float  # Nats for each code by which the key beats the null model. It orders the keys.
    language: str
    opens: bool
    evidence: float | None  # The log-likelihood ratio behind `opens`; None if it was not tested.
    _evaluation: KeyEvaluation = field(repr=False, compare=False)
    _ranker: KeyRanker = field(repr=False, compare=False)

    @cached_property
    def languages(self) -> list[LanguageFit]:
        """The fit of each language, best first. It is computed on first use."""
        return rank_languages(self._ranker, self._evaluation)

    def to_json(self, include_languages: bool = True) -> dict[str, Any]:
        """Return one item of the JSON's `ranking`."""
        names = ("key", "score", "language", "opens", "evidence")
        fields = {name: getattr(self, name) for name in names}
        if include_languages:
            fields["languages"] = [fit._asdict() for fit in self.languages]
        return fields


class MatchSignature(NamedTuple):
    """What `group_letters` needs of a `Matching`. It is small, and holds no archive."""

    key_indices: list[int]  # Into `Archive.keys`, of the keys that open the letter.
    fingerprint: Fingerprint


@dataclass(frozen=True)
class Matching:
    """The result of `match` for one letter."""

    file: str
    ranking: list[KeyMatch] = field(repr=False)  # Best first.
    warnings: list[Notice] = field(repr=False)
    skipped: list[str] = field(repr=False)  # The error for each file that is not a key.
    _ciphertext: Ciphertext = field(repr=False, compare=False)  # The likeliest segmentation.

    @property
    def signature(self) -> MatchSignature:
        """The keys that open the letter, and the fingerprint of its most plausible segmentation."""
        key_indices = [item._evaluation.key_id for item in self.ranking if item.opens]
        return MatchSignature(key_indices, compute_fingerprint(self._ciphertext.tokens))

    def to_json(self, top: int | None = None) -> dict[str, Any]:
        """Return the JSON fields, with the `languages` of the `top` keys, or by default of all."""
        ranking = [
            key_match.to_json(include_languages=top is None or rank < top)
            for rank, key_match in enumerate(self.ranking)
        ]
        return {"file": self.file, "ranking": ranking}


class Archive:
    """Keys that are read and indexed once, to be tried on any number of letters.

    If `keys` is None the archive is empty, and its results serve only to group letters.
    """

    @pause_garbage_collection()
    def __init__(
        self,
        keys: KeySources | None = None,
        *,
        language: str | None = None,
        year: int | None = None,
        model: str | Path | LanguageModel | None = None,
        encoding: str | None = None,
    ) -> None:
        self.keys: list[Key] = []
        self.skipped: list[str] = []
        check_encoding(encoding)
        self._encoding = encoding  # of the keys and of the letters
        self._ranker: KeyRanker | None = None
        self._ranker_by_code_width: dict[int, KeyRanker] = {}
        if keys is None:
            return
        self._models = choose_models(language, year, model)
        sources: list[KeySource] = convert_to_list(keys, "keys", (str, PathLike, Key, Mapping))
        for source in sources:
            if isinstance(source, str | PathLike) and Path(source).is_dir():
                self._read_directory(fspath(source))
            else:
                self.keys.append(load_key(source, encoding=encoding))
        if not self.keys:
            location = ", ".join(map(str, sources)) or "the archive"
            raise DecifraError(f"{location}: there are no keys in it")
        self._ranker = KeyRanker(KeyIndex(self.keys), self._models)

    def match(self, source: Source, *, boundary: str | None = None) -> Matching:
        """Rank the keys against the transcription `source`. `boundary` fixes its segmentation."""
        document = exclude_cleartext(load_document(source, self._encoding))
        file = get_source_name(source)
        if self._ranker is None:
            ciphertext = _segment_without_key(document, boundary)
            return Matching(file, [], ciphertext.warnings, [], ciphertext)
        texts = list_candidate_texts(document, self._ranker.key_index, boundary)
        ranker = self._select_ranker(self._ranker, texts[0])
        if ranker is not self._ranker:
            texts = list_candidate_texts(document, ranker.key_index, boundary)
        evaluations = ranker.rank_keys(texts)
        best = evaluations[0]
        key_notices: list[Notice] = []
        if ranker.key_index.keys[best.key_id] is not self.keys[best.key_id]:
            key_notices = match_leading_zeros(self.keys[best.key_id], texts[0].ciphertext)[1]
        return Matching(
            file=file,
            ranking=[self._create_key_match(item, ranker) for item in evaluations],
            warnings=[*best.text.ciphertext.warnings, *key_notices],
            skipped=self.skipped,
            _ciphertext=(best.text if best.opens else texts[0]).ciphertext,
        )

    def _select_ranker(self, ranker: KeyRanker, text: CandidateText) -> KeyRanker:
        """Return `ranker`, or one whose tables of codes have the leading zeros that `text` has."""
        tokens = [] if text.is_stream else text.ciphertext.tokens[:SAMPLE_CODE_COUNT]
        if (width := infer_code_width([token.code for token in tokens])) is None:
            return ranker
        if width not in self._ranker_by_code_width:
            keys = [pad_codes(key, width) if key.has_typed_cells else key for key in self.keys]
            if any(map(is_not, keys, self.keys, strict=True)):
                ranker = KeyRanker(KeyIndex(keys), self._models)
            self._ranker_by_code_width[width] = ranker
        return self._ranker_by_code_width[width]

    def _create_key_match(self, evaluation: KeyEvaluation, ranker: KeyRanker) -> KeyMatch:
        evidence = evaluation.evidence
        return KeyMatch(
            key=self.keys[evaluation.key_id].name,
            score=round(evaluation.adjusted_score, 3),
            language=evaluation.model.language,
            opens=evaluation.opens,
            evidence=None if evidence is None else round(evidence.log_ratio, 1),
            _evaluation=evaluation,
            _ranker=ranker,
        )

    def _read_directory(self, directory: str) -> None:
        """Add the keys in `directory` and its subdirectories, except hidden ones."""
        for parent, subdirectories, file_names in os.walk(
            directory, onerror=lambda error: self.skipped.append(str(error))
        ):
            subdirectories[:] = _sort_visible_names(subdirectories)
            for path in (Path(parent, name) for name in _sort_visible_names(file_names)):
                try:
                    if not path.is_file():  # Reading a named pipe could block forever.
                        raise DecifraError(f"{path}: not a regular file")
                    self.keys.append(load_key(path, encoding=self._encoding))
                except DecifraError as error:
                    self.skipped.append(str(error))


def _segment_without_key(document: Document, boundary: str | None) -> Ciphertext:
    """Return the codes of `document` if something delimits them, and otherwise its symbols."""
    candidates = list_segmentations([document], boundary, infer_widths=False)
    return (candidates.delimited or candidates.initial)[0][0]


def _sort_visible_names(names: list[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def match(
    source: Source,
    keys: KeySources | None = None,
    *,
    language: str | None = None,
    year: int | None = None,
    model: str | Path | LanguageModel | None = None,
    boundary: str | None = None,
    encoding: str | None = None,
) -> Matching:
    """Rank `keys` against the transcription `source`. For many letters, keep an `Archive`."""
    archive = Archive(keys, language=language, year=year, model=model, encoding=encoding)
    return archive.match(source, boundary=boundary)


def group_letters(
    letters: Sequence[Matching | MatchSignature | Source], *, encoding: str | None = None
) -> list[list[int]]:
    """Return the groups of two or more `letters` that appear to share a key, as indices.

    Each letter is a transcription, or its result from one archive. One key opens all the letters
    of a group, or their codes have similar statistics.
    """
    if isinstance(letters, str | PathLike | Document):
        raise DecifraError(f"letters must be a list of letters, got {letters!r}")
    signatures = [_compute_signature(letter, encoding) for letter in letters]
    return group_texts(
        [signature.key_indices for signature in signatures],
        [signature.fingerprint for signature in signatures],
    )


def _compute_signature(
    letter: Matching | MatchSignature | Source, encoding: str | None
) -> MatchSignature:
    if isinstance(letter, MatchSignature):
        return letter
    return (letter if isinstance(letter, Matching) else match(letter, encoding=encoding)).signature
