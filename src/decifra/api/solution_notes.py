"""The notes of a solution: what the search found, or else what it tried and what could help."""

from collections.abc import Sequence
from typing import NamedTuple

from decifra.analysis import Diagnosis, classify_cipher
from decifra.api.hints import HintOptions
from decifra.api.solution import KeyContradiction
from decifra.ciphers.substitution.encoded_ciphertext import UNREAD_CODE
from decifra.ciphers.substitution.spacing import Spacing
from decifra.documents import Ciphertext
from decifra.keys import DOUBLE, NULL, SPACE
from decifra.models.model import LanguageModel
from decifra.text.languages import get_language
lazy from decifra.ciphers.substitution.problem import SubstitutionCandidate

_MAX_LISTED_CODES = 12
_SPECIAL_VALUE_NAMES = {NULL: "a null", SPACE: "a word space"}


class GivenOptions(NamedTuple):
    """What the user has told a search, any of which may be the reason why it has failed."""

    hints: HintOptions
    has_boundary: bool
    letters_only: bool
    file_count: int


def describe_key(candidate: SubstitutionCandidate) -> list[str]:
    """Return sentences on the period, the spacing and the special codes of `candidate`."""
    problem, model, notes = candidate.problem, candidate.problem.model, []
    if (period := model.period) and period.first_year is not None and len(model.file.periods) > 1:
        language = get_language(model.language).name
        notes.append(
            f"It is most like the {language} of {period.first_year} to {period.last_year}."
        )
    if problem.spacing is Spacing.GAPS:
        notes.append("The gaps separate words.")
    for title, items in _group_special_codes(candidate).items():
        if items:
            notes.append(f"{title}: {_join_items(sorted(items))}.")
    if problem.has_ordered_codes(candidate.key):
        notes.append("Runs of codes follow the order of the alphabet, which was used as evidence.")
    return notes


def describe_failure(
    text: Ciphertext,
    models: Sequence[LanguageModel],
    *,
    segmentation_count: int,
    has_searched_nomenclators: bool,
    is_cut_short: bool,
    given: GivenOptions,
) -> list[str]:
    """Return sentences on what was tried on `text`, and on what its statistics suggest."""
    key_kinds = "keys of letters"
    if has_searched_nomenclators:
        key_kinds += ", and keys with nulls, syllables and code words,"
    scope = f"{len(models)} languages" if len(models) > 1 else get_language(models[0].language).name
    if segmentation_count > 1:
        scope += f", on {segmentation_count} segmentations"
    notes = [f"Tried {key_kinds} in {scope}."]
    if is_cut_short:
        notes.append("The search was stopped early; more time may help.")
    diagnosis = classify_cipher(text)
    notes += [" ".join(diagnosis.reasons), _advise_on_text(diagnosis, given, len(models) == 1)]
    return [*notes, *suggest_other_languages(models), *_question_options(given)]


def suggest_other_languages(models: Sequence[LanguageModel]) -> list[str]:
    """Return the advice to search all languages, if `models` has only the one that was given."""
    if len(models) > 1:
        return []
    name = get_language(models[0].language).name
    return [f"If the text may not be {name}, leave out --language and --model, to try them all."]


def describe_unshared_key(*, has_own_key: bool) -> str:
    """Return the note on a file that the key of the other files does not fit."""
    outcome = "It is read with a key of its own" if has_own_key else "It is left unread"
    return f"The key of the other files does not fit this one. {outcome}."


def describe_contradictions(contradictions: Sequence[KeyContradiction]) -> list[str]:
    """Return a sentence on the contradicted values that were kept, and one on the others."""
    notes = []
    for is_replaced, subject in (
        (False, "The text contradicts these given values, which were kept"),
        (True, "The text contradicts these doubtful entries of the key, which were replaced"),
    ):
        items = [
            f"{item.code} = {_describe_value(item.value)} (it reads as "
            f"{_describe_value(item.found)}; {item.token_count}x)"
            for item in contradictions
            if item.is_replaced == is_replaced
        ]
        notes += [f"{subject}: {_join_items(items)}."] if items else []
    return notes


def describe_lost_codes(codes: Sequence[str]) -> list[str]:
    """Return a sentence on the given `codes` that the chosen segmentation seldom has, if any."""
    note = (
        "The text reads better if it is segmented otherwise than by the given key. These codes "
        f"of the key are then mostly parts of other codes: {_join_items(sorted(codes))}."
    )
    return [note] if codes else []


def _describe_value(value: str) -> str:
    return _SPECIAL_VALUE_NAMES.get(value, value)


def _join_items(items: Sequence[str]) -> str:
    omitted_count = len(items) - _MAX_LISTED_CODES
    suffix = f", and {omitted_count} more" if omitted_count > 0 else ""
    return ", ".join(items[:_MAX_LISTED_CODES]) + suffix


def _advise_on_text(diagnosis: Diagnosis, given: GivenOptions, has_language: bool) -> str:
    """Return the advice of `diagnosis`, without asking for anything that has been given."""
    hints = given.hints
    return diagnosis.format_advice(
        has_language=has_language, has_crib=bool(hints.cribs), has_key=bool(hints.key)
    )


def _question_options(given: GivenOptions) -> list[str]:
    """Return a sentence on each given option that would make the search fail if it were wrong."""
    hints = given.hints
    advice = [
        (hints.key, "The search kept the given key's entries: check that it is this text's key."),
        (hints.pins or hints.nulls, "One wrong pin or null can hide the solution: try with fewer."),
        (hints.cribs, "A crib must match letter for letter: try another spelling, or none."),
        (given.has_boundary, "If the codes may be divided otherwise, leave out --boundary."),
        (given.letters_only, "If there may be nulls or syllables, leave out --letters-only."),
        (given.file_count > 1, "If the files may be in different keys, leave out --same-key."),
    ]
    return [sentence for is_given, sentence in advice if is_given]


def _group_special_codes(candidate: SubstitutionCandidate) -> dict[str, list[str]]:
    """Return the descriptions of the codes that are not single letters, by title."""
    pairs = zip(candidate.problem.ciphertext.codes, candidate.get_symbol_values(), strict=True)
    entries = [(code, value) for code, value in pairs if code != UNREAD_CODE]
    values_by_code: dict[str, list[str]] = {}
    for code, value in entries:
        values_by_code.setdefault(code, []).append(value or "")

    def list_codes(special_value: str | None) -> list[str]:
        return [code for code, value in entries if value == special_value]

    return {
        "Nulls": list_codes(NULL),
        "Signs for the word space": list_codes(SPACE),
        "Signs that double the letter before them": list_codes(DOUBLE),
        "Syllables and words": [
            f"{code} = {value}"
            for code, value in entries
            if value and len(value) > 1 and value != DOUBLE
        ],
        "Two values": [
            f"{code} = {' or '.join(values)}"
            for code, values in values_by_code.items()
            if len(set(values)) > 1
        ],
        "Codes that the text does not settle": [
            code for code in list_codes(None) if code not in candidate.problem.hints.pins
        ],
    }
