"""The cleartext detection methods, by name."""

from collections.abc import Sequence

from decifra.cleartext.baseline_rules import BASELINE_RULES
from decifra.cleartext.spans import TaggerOutput
from decifra.errors import DecifraError
lazy from decifra.cleartext.dictionary_baselines import run_dictionary_baseline
lazy from decifra.cleartext.sequence_tagger import find_cleartext
lazy from decifra.models.registry import find_language_code, require_shipped_language

DEFAULT_METHOD = "sequence"
METHOD_NAMES = (DEFAULT_METHOD, *BASELINE_RULES)


def resolve_method_name(method: str) -> str:
    """Return the name in `METHOD_NAMES` for a name, a model's number or the paper's label."""
    normalized = method.strip().lower().replace(" ", "").replace("-", "")
    if normalized in (DEFAULT_METHOD, "default"):
        return DEFAULT_METHOD
    for name, rules in BASELINE_RULES.items():
        if normalized in (name, name.removeprefix("model"), rules.label.lower()):
            return name
    raise DecifraError(f"unknown method {method!r}: choose from {', '.join(METHOD_NAMES)}")


def run_method(
    method: str, lines: Sequence[str], language_hint: str | None = None, *, strict_hint: bool = True
) -> TaggerOutput:
    """Return the cleartext that `method` detects in `lines`.

    Only the default method uses `language_hint`. A hint without a shipped model raises
    `DecifraError` if `strict_hint` is true, and is ignored otherwise.
    """
    name = resolve_method_name(method)
    resolve_language = require_shipped_language if strict_hint else find_language_code
    language = language_hint and resolve_language(language_hint)
    if name == DEFAULT_METHOD:
        return find_cleartext(lines, language)
    return run_dictionary_baseline(lines, BASELINE_RULES[name])
