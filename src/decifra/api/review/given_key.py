"""Makes a solution at least as good as a decoding with the given key."""

from collections.abc import Sequence
from dataclasses import replace

from decifra.api.hints import HintOptions
from decifra.api.misfit_spans import CONFIDENCE_DECIMALS
from decifra.api.review.part_search import PartSearch, Reading
from decifra.api.review.verdicts import judge_tokens, rank_verdict
from decifra.api.solution import KeyContradiction, Solution
from decifra.decoding.normalization import normalize_value
from decifra.decoding.pins import apply_pins
from decifra.decoding.results import LOW_CONFIDENCE_THRESHOLD, TokenValue, get_entry_source
from decifra.documents import Ciphertext, Document
from decifra.keys import NULL, Entry, Key
from decifra.models.model import LanguageModel
from decifra.search.protocols import Verdict
lazy from decifra.api.decoding import decode
lazy from decifra.decoding.candidate_texts import CandidateText
lazy from decifra.decoding.decoder import DecodedText, decode_text
lazy from decifra.decoding.key_index import KeyIndex
lazy from decifra.decoding.key_ranking import KeyEvaluation, KeyRanker
lazy from decifra.fit.word_order import estimate_codebook_confidence


def build_given_key(options: HintOptions) -> Key:
    """Return the key of `options`, or else an empty one, with the pins and the nulls."""
    pins = dict(options.pins) | dict.fromkeys(options.nulls, NULL)
    return apply_pins(options.key or Key(()), pins)


def segment_with_key(
    inputs: Sequence[Document | Ciphertext], options: HintOptions, models: Sequence[LanguageModel]
) -> tuple[list[Ciphertext], bool]:
    """Return the tokens that `decode` finds in `inputs`, and whether the key opens them all.

    A text that is already segmented keeps its tokens.
    """
    key, model = build_given_key(options), models[0] if len(models) == 1 else None
    texts, opens = [], True
    for item in inputs:
        if isinstance(item, Document):
            decoding = decode(item, key, model=model)
            texts.append(decoding.ciphertext)
            opens &= decoding.opens
        else:
            texts.append(item)
    return texts, opens


def apply_given_key(reading: Reading, search: PartSearch) -> Reading:
    """Return `reading` with the value that `decode` gives each token of a given code.

    Only a doubtful entry yields, to a confident search. The verdict rises to that of the decoding.
    """
    solution, options = reading.solution, search.options
    if not options.key and (solution.verdict == "solved" or not solution.has_given_reading):
        return reading
    key = build_given_key(options)
    if not key.entries:
        return reading
    is_unsolved = solution.verdict == "unsolved"
    models = list(search.model_weights) if is_unsolved else [reading.model]
    text = CandidateText(solution.ciphertext, False, KeyIndex([key]))
    (evaluation,) = KeyRanker(text.key_index, models).rank_keys([text])
    decoded = decode_text(text, 0, evaluation.model)
    if not is_unsolved and any(len(values) > 1 for values in key.values.values()):
        decoded = _decode_in_context(solution, key, decoded, evaluation.model)
    if not evaluation.opens:
        factor = estimate_codebook_confidence(decoded.values, evaluation.model)
        decoded = replace(decoded, confidences=[item * factor for item in decoded.confidences])
    solution = _overlay_decoding(solution, key, decoded, search)
    if is_unsolved:
        model = evaluation.model
        word_starts = [code.starts_word for code in decoded.codes]
        solution = replace(
            solution, word_starts=word_starts, language=model.language, model=model.name
        )
    return Reading(_raise_verdict(solution, evaluation, options), evaluation.model)


def _decode_in_context(
    solution: Solution, key: Key, decoded: DecodedText, model: LanguageModel
) -> DecodedText:
    """Choose again among the values of each given code, with those that the search has found."""
    pairs = zip(solution.ciphertext.tokens, decoded.codes, strict=True)
    free_codes = {token.code for token, code in pairs if code.code is None}
    found = Key.from_mapping({code: solution.key.get(code) for code in sorted(free_codes)})
    entries: list[Entry] = [entry for entry in found.entries if entry.code not in key.values]
    key_index = KeyIndex([replace(key, entries=(*key.entries, *entries))])
    in_context = decode_text(CandidateText(solution.ciphertext, False, key_index), 0, model)
    return replace(in_context, codes=decoded.codes)


def _overlay_decoding(
    solution: Solution, key: Key, decoded: DecodedText, search: PartSearch
) -> Solution:
    """Return `solution` with the values of `decoded` at the tokens whose code `key` has."""
    entries = {entry.code: entry for entry in reversed(key.entries)}
    certain_codes = {entry.code for entry in key.entries if not entry.is_uncertain}
    tokens, sources, names = list(solution.tokens), list(solution.sources), dict(solution.names)
    key_sources, replaced_counts = dict(solution.key_sources), dict[tuple[str, str, str], int]()
    changed_codes: set[str] = set()
    values_by_code: dict[str, dict[str, None]] = {}
    for index, (symbol, found, confidence) in enumerate(solution.tokens):
        code, value = decoded.codes[index].code, decoded.values[index]
        written_code = solution.ciphertext.tokens[index].code
        if code is None or value is None:
            continue
        is_same = found is not None and _is_same_value(found, value, search)
        is_confident = solution.verdict != "unsolved" and confidence >= LOW_CONFIDENCE_THRESHOLD
        if not is_same and found is not None and is_confident and code not in certain_codes:
            entry = code, value, found
            replaced_counts[entry] = replaced_counts.get(entry, 0) + 1
            continue
        confidence = max(confidence * is_same, decoded.confidences[index])
        if is_same and found is not None and (search.options.merge or sources[index] == "pin"):
            value = found
        tokens[index] = TokenValue(symbol, value, round(confidence, CONFIDENCE_DECIMALS))
        values_by_code.setdefault(written_code, {})[decoded.codes[index].value.lower()] = None
        if written_code not in solution.given_codes:
            sources[index] = key_sources[written_code] = get_entry_source(entries[code])
            changed_codes.add(written_code)
        if index in decoded.names:
            names[index] = decoded.names[index]
    given_values = {code: key.values.get(code) or values_by_code[code] for code in changed_codes}
    given_key = {code: [*map(_lower_value, values)] for code, values in given_values.items()}
    return replace(
        solution,
        tokens=tokens,
        sources=sources,
        names=names,
        key=solution.key
        | {code: values[0] if len(values) == 1 else values for code, values in given_key.items()},
        key_sources=key_sources,
        given_codes=solution.given_codes | changed_codes,
        contradictions=[
            KeyContradiction(*entry, count, is_replaced=True)
            for entry, count in replaced_counts.items()
        ],
    )


def _lower_value(value: str) -> str:
    """Return a key's `value` in lower case, unless it is the tag of a special value."""
    return value if value.startswith("<") else value.lower()


def _is_same_value(first: str, second: str, search: PartSearch) -> bool:
    """Return whether two values differ only in what a search or a key does not distinguish."""
    for pair in search.hints.merged_pairs:
        first, second = first.replace(pair[1], pair[0]), second.replace(pair[1], pair[0])
    return normalize_value(first).replace(" ", "") == normalize_value(second).replace(" ", "")


def _raise_verdict(solution: Solution, evaluation: KeyEvaluation, options: HintOptions) -> Solution:
    """Return `solution` with the verdict of its confidences, if the given values open the text.

    Pins may have been chosen to suit this text, so they cannot make it solved.
    """
    max_verdict: Verdict = "solved" if options.key else "partial"
    verdict = judge_tokens(solution.tokens, max_verdict)
    if not evaluation.opens or rank_verdict(verdict) <= rank_verdict(solution.verdict):
        return solution
    if solution.verdict != "unsolved":
        return replace(solution, verdict=verdict)
    tokens = [
        token if is_given else TokenValue(token.symbol, None, 0.0)
        for token, is_given in zip(solution.tokens, solution.is_given, strict=True)
    ]
    key = {
        code: value if code in solution.given_codes else None
        for code, value in solution.key.items()
    }
    notes = ["The given values read as language."]
    if not all(solution.is_given):
        notes.append("The search could not settle the other codes.")
    verdict = judge_tokens(tokens, max_verdict)
    return replace(solution, tokens=tokens, key=key, verdict=verdict, notes=notes)
