"""`validate`: try the key from some letters on the others, beside shuffled keys."""

import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

from decifra.alignment.known_values import fold_letters
from decifra.alignment.plaintext import ILLEGIBLE_LETTER
from decifra.alignment.segmentation_search import TextPair
from decifra.api.alignment import Alignment, align_pairs
from decifra.api.cleartext import exclude_cleartext
from decifra.api.decoding import KeySource, load_key
from decifra.api.solve import solve_together
from decifra.api.sources import Source, get_source_name, load_document
from decifra.api.text_pairs import PairSource, PlaintextPath, list_pair_sources, load_text_pair
from decifra.api.validation_result import Figure, KeyOrigin, Validation
from decifra.decoding.candidate_texts import list_candidate_texts
from decifra.decoding.key_index import KeyIndex
from decifra.decoding.key_ranking import KeyRanker
from decifra.decoding.likelihood_ratio import MIN_LOG_RATIO, MIN_LOG_RATIO_PER_CODE
from decifra.decoding.permutation_test import generate_shuffled_keys, measure_key
from decifra.documents import Document, cut
from decifra.errors import DecifraError
from decifra.keys import DOUBLE, UNKNOWN, Key, match_leading_zeros
from decifra.models.model import LanguageModel
from decifra.models.registry import choose_models

MIN_SHUFFLE_COUNT, MAX_SHUFFLE_COUNT = 19, 9999  # With fewer, p cannot reach 0.05.
MAX_FOLD_COUNT = 5  # Keys that are derived. With more letters, several are held out at a time.
_DECIMALS = 4


class Letter(NamedTuple):
    """A cipher, and its plaintext if that is known."""

    document: Document
    pair: TextPair | None


class _FoldKey(NamedTuple):
    key: Key
    origin: KeyOrigin
    files: list[str]


def validate(
    sources: Source | Iterable[Source],
    plaintexts: PlaintextPath | Iterable[PlaintextPath | None] | None = None,
    *,
    texts: str | Iterable[str | None] | None = None,
    **options: Any,
) -> list[Validation]:
    """Return the held-out check of each of `sources`. docs/bundles.md explains the figures.

    `plaintexts` and `texts` are as in `align_together`, and `options` are the fields of
    `HeldOutCheck`.
    """
    check = HeldOutCheck(**options)
    pair_sources = list_pair_sources(sources, plaintexts, texts)
    return check.validate_letters(list(map(check.load_letter, pair_sources)))


@dataclass(frozen=True, kw_only=True)
class HeldOutCheck:
    """The options of `validate`.

    Without `key`, each letter's key comes from the other letters: by aligning those that have a
    plaintext, or else by solving them together, to which `time_limit` and `jobs` apply.
    """

    key: KeySource | None = None
    language: str | None = None
    year: int | None = None
    model: str | Path | LanguageModel | None = None
    boundary: str | None = None
    encoding: str | None = None
    shuffles: int = 99
    seed: int = 0
    time_limit: float | None = None
    jobs: int | None = None
    cancel: threading.Event | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.shuffles, int) or not (
            MIN_SHUFFLE_COUNT <= self.shuffles <= MAX_SHUFFLE_COUNT
        ):
            raise DecifraError(
                f"shuffles must be from {MIN_SHUFFLE_COUNT} to {MAX_SHUFFLE_COUNT:,}, "
                f"got {self.shuffles!r}"
            )
        choose_models(self.language, self.year, self.model)

    def load_letter(self, pair_source: PairSource) -> Letter:
        """Read one letter. Every `DecifraError` that it alone causes is raised here."""
        source, plaintext, text = pair_source
        document = replace(load_document(source, self.encoding), name=get_source_name(source))
        if plaintext is None and text is None and not document.plaintext.strip():
            document = exclude_cleartext(document, self.language)
            cut(document, self.boundary)  # Raises if the document has no cipher.
            return Letter(document, None)
        pair = load_text_pair(
            pair_source._replace(source=document), self.language, self.boundary, self.encoding
        )
        return Letter(pair.document, pair)

    def validate_letters(self, letters: Sequence[Letter]) -> list[Validation]:
        """Return the result for each of `letters`. Raises `DecifraError` once `cancel` is set."""
        if self.key is None:
            _check_independence(letters)
            fold_count = min(len(letters), MAX_FOLD_COUNT)
            fold_keys = [
                self._derive_key(
                    [letter for index, letter in enumerate(letters) if index % fold_count != fold]
                )
                for fold in range(fold_count)
            ]
        else:
            key = load_key(self.key, encoding=self.encoding)
            fold_keys = [_FoldKey(key, "key", [key.name])]
        pairs = [letter.pair for letter in letters if letter.pair]
        references = iter(align_pairs(pairs, boundary=self.boundary) if pairs else [])
        return [
            self._test_key(
                fold_keys[index % len(fold_keys)],
                letter.document,
                next(references) if letter.pair else None,
            )
            for index, letter in enumerate(letters)
        ]

    def _check_cancellation(self) -> None:
        if self.cancel and self.cancel.is_set():
            raise DecifraError("the held-out check was stopped")

    def _derive_key(self, letters: Sequence[Letter]) -> _FoldKey:
        """Return the key of `letters`, which is empty if none is found."""
        self._check_cancellation()
        if pairs := [letter.pair for letter in letters if letter.pair]:
            shared = [
                item for item in align_pairs(pairs, boundary=self.boundary) if item.shares_key
            ]
            if shared:
                return _FoldKey(shared[0].full_key, "plaintext", [item.file for item in shared])
            return _FoldKey(Key(()), "plaintext", [pair.document.name for pair in pairs])
        names = ("language", "year", "model", "boundary", "seed", "time_limit", "jobs", "cancel")
        solutions = solve_together(
            [letter.document for letter in letters],
            family="substitution",
            **{name: getattr(self, name) for name in names},
        )
        solved = [solution for solution in solutions if solution.verdict != "unsolved"]
        values = {code: value for solution in solved[::-1] for code, value in solution.key.items()}
        return _FoldKey(
            Key.from_mapping(values), "search", [item.file for item in solved or solutions]
        )

    def _test_key(
        self, fold_key: _FoldKey, document: Document, reference: Alignment | None
    ) -> Validation:
        """Measure the key and its shuffles on `document`, whose plaintext `reference` aligns."""
        self._check_cancellation()
        key, result = fold_key.key, Validation(document.name, fold_key.origin, fold_key.files)
        if not key.entries:
            return result
        key, _ = match_leading_zeros(key, cut(document, self.boundary))
        key_index = KeyIndex([key])
        ranker = KeyRanker(key_index, choose_models(self.language, self.year, self.model))
        (evaluation,) = ranker.rank_keys(list_candidate_texts(document, key_index, self.boundary))
        lattice, model = evaluation.text.sample_lattice, evaluation.model
        reference_counts = _count_reference_values(reference) if reference else Counter()

        measurements, accuracies = [], []
        for tried_key in chain(
            [key], generate_shuffled_keys(key, self.shuffles, Random(self.seed))
        ):
            self._check_cancellation()
            measurements.append(measure_key(tried_key, lattice, model))
            accuracies.append(_compute_accuracy(tried_key, reference_counts, model.language))
        measurement, *shuffled = measurements
        better_count = sum(other.score >= measurement.score for other in shuffled)
        # A key that lacks many codes cannot open a text, but the codes that it has can be right.
        is_language = evaluation.opens or (
            measurement.evidence.log_ratio >= MIN_LOG_RATIO
            and measurement.score >= MIN_LOG_RATIO_PER_CODE
        )
        known_accuracies = [accuracy for accuracy in accuracies if accuracy is not None]
        return replace(
            result,
            passes=is_language and not better_count,
            language=model.language,
            coverage=round(measurement.coverage, _DECIMALS),
            score=_create_figure([item.score for item in measurements]),
            words_found=_create_figure([item.words_found for item in measurements]),
            accuracy=_create_figure(known_accuracies) if known_accuracies else None,
            shuffles=self.shuffles,
            p_value=round((1 + better_count) / (1 + self.shuffles), _DECIMALS),
        )


def _check_independence(letters: Sequence[Letter]) -> None:
    """Raise `DecifraError` unless each of `letters` has others to give it a key."""
    if len(letters) < 2:
        raise DecifraError(
            f"the held-out check needs a key, or at least 2 usable letters, got {len(letters)}"
        )
    index_by_cipher: dict[str, int] = {}
    for index, (document, _) in enumerate(letters):
        cipher = "".join("".join(document.get_cipher_runs()).split())
        if (first_index := index_by_cipher.setdefault(cipher, index)) != index:
            raise DecifraError(
                f"{letters[first_index].document.name} and {document.name} have the same cipher "
                "text, so neither can be held out from the other; give one of them"
            )


def _count_reference_values(reference: Alignment) -> Counter[tuple[str, str, bool]]:
    """Count the tokens by code, legible aligned letters, and whether they double a letter."""
    counts: Counter[tuple[str, str, bool]] = Counter()
    last_letter = None
    for token, text in zip(reference.ciphertext.tokens, reference.known, strict=True):
        if text is not None and ILLEGIBLE_LETTER not in text:
            counts[token.code, text, text == last_letter] += 1
        last_letter = text[-1] if text else last_letter
    return counts


def _compute_accuracy(
    key: Key, reference_counts: Counter[tuple[str, str, bool]], language: str
) -> float | None:
    """Return the fraction of the tokens in `key` that it reads as the reference does."""
    covered_count = correct_count = 0
    for (code, text, is_doubled), count in reference_counts.items():
        if values := [value for value in key.values.get(code, ()) if value != UNKNOWN]:
            covered_count += count
            correct_count += count * any(
                is_doubled
                if value == DOUBLE
                else fold_letters(value, language) == fold_letters(text, language)
                for value in values
            )
    return correct_count / covered_count if covered_count else None


def _create_figure(values: Sequence[float]) -> Figure:
    """Summarize `values`, which are the key's and then those of the shuffled keys."""
    value, *shuffled = values
    return Figure(*(round(item, _DECIMALS) for item in (value, fmean(shuffled), max(shuffled))))
