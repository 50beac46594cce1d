"""The outcome of a result: whether it is a reading, and a sentence that describes it."""

from decifra.decoding.results import Decipherment
from decifra.text.languages import get_language

# A higher expected accuracy is reported as "over 99%", so that it is never rounded to 100%.
_MAX_REPORTED_ACCURACY = 0.99


def is_readable(result: Decipherment) -> bool:
    """Return False for an unsolved cipher, and for a key or a plaintext that does not fit."""
    return _describe_failure(result) is None


def summarize_result(result: Decipherment) -> str:
    """Return one sentence with the verdict, the language and the expected token accuracy."""
    if failure := _describe_failure(result):
        return failure
    if getattr(result, "verdict", None) == "unsolved":
        return "Unsolved: only the given values are read, and the others are guesses."
    token_count = len(result.tokens)
    accuracy = (
        sum(confidence for _, value, confidence in result.tokens if value is not None) / token_count
    )
    accuracy_text = (
        f"over {_MAX_REPORTED_ACCURACY:.0%}"
        if accuracy > _MAX_REPORTED_ACCURACY
        else f"about {accuracy:.0%}"
    )
    verdict = getattr(result, "verdict", "read")
    verdict_text = "Partly solved" if verdict == "partial" else verdict.capitalize()
    return (
        f"{verdict_text}: {get_language(result.language).name}, with {accuracy_text} "
        f"of {token_count:,} tokens expected to be right."
    )


def _describe_failure(result: Decipherment) -> str | None:
    """Return the reason why `result` is not a reading, or None if it is one."""
    # A text with a misfit span has a part that the key does read.
    if not (getattr(result, "opens", True) or getattr(result, "misfit_spans", ())):
        return "The key does not open this text."
    if not getattr(result, "fits", True):
        return "The plaintext does not fit this cipher."
    has_given_reading = getattr(result, "has_given_reading", False)
    if getattr(result, "verdict", None) == "unsolved" and not has_given_reading:
        return "Unsolved: no key has been found that reads this text."
    return None
