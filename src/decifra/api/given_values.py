"""Records in a solution which of its values the user gave, and how the user spelled them."""

from dataclasses import replace

from decifra.api.hints import HintOptions
from decifra.api.solution import Solution
from decifra.decoding.names import find_key_names, is_name
from decifra.decoding.results import TokenValue, ValueSource, get_entry_source
from decifra.keys import NULL
lazy from decifra.ciphers.substitution.confidence import KeyAssessment


def record_given_values(
    solution: Solution, options: HintOptions, assessment: KeyAssessment
) -> Solution:
    """Return `solution` with the source of each value that `options` have fixed.

    The search takes a name for a code word and ignores the spaces in a value, so both are restored.
    """
    hints = assessment.candidate.problem.hints
    if not hints.pins:
        return solution
    # The codes that neither a key nor a pin fixes were fixed by a crib, which is known plaintext.
    given_sources: dict[str, ValueSource] = dict.fromkeys(hints.pins, "plaintext")
    spellings: dict[str, str] = {}
    names: set[str] = set()
    if options.key:
        names |= find_key_names(options.key)
        for entry in options.key.entries:
            if entry.code in hints.key_file_codes:
                given_sources[entry.code] = get_entry_source(entry)
                spellings[entry.code] = entry.value
    for code, value in [*options.pins, *((code, NULL) for code in options.nulls)]:
        given_sources[code], spellings[code] = "pin", value or NULL
        names.update([value] if value and is_name(value) else [])
    spellings = {code: text for code, text in spellings.items() if text in names or " " in text[1:]}

    key_sources = {code: given_sources.get(code, "search") for code in solution.key}
    tokens, token_names = list(solution.tokens), {}
    for index, token in enumerate(solution.ciphertext.tokens):
        if (spelling := spellings.get(token.code)) and not token.is_illegible:
            confidence = 1.0 if given_sources[token.code] == "pin" else assessment.key_confidence
            tokens[index] = TokenValue(token.symbol, spelling.lower(), round(confidence, 4))
            if spelling in names:
                token_names[index] = spelling
    return replace(
        solution,
        tokens=tokens,
        word_starts=[
            starts_word or index in token_names or index - 1 in token_names
            for index, starts_word in enumerate(solution.word_starts)
        ],
        key=solution.key | {code: text.lower() for code, text in spellings.items()},
        sources=[key_sources.get(token.code, "search") for token in solution.ciphertext.tokens],
        key_sources=key_sources,
        given_codes=frozenset(hints.pins),
        names=token_names,
    )
