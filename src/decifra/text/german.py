"""The German-specific rules of the ReM corpus's simplification of diplomatic transcriptions."""

import re

_VOWEL = "aeiouy\u0308"  # the text is in NFD, so an umlaut ends in a combining diaeresis
_BAR = "\u0304"  # the nasal bar
_HOOK = "\u02e2"  # the r hook
_SUPERSCRIPT_VOWELS = {"ᵃ": "ra", "ᵉ": "re", "ⁱ": "ri", "ᵒ": "ro", "ᵘ": "ru", "ᵛ": "rv"}

# Each rule is a pattern and its replacement, and applies to the output of the previous rule.
_HOOK_RULES = [
    (f"v{_HOOK}", "ver"),
    (f"(?<=[{_VOWEL}]r){_HOOK}", "r"),
    (f"r{_HOOK}", "er"),
    (f"{_HOOK}(?=r)", "e"),
    (f"(?<=[{_VOWEL}]){_HOOK}|{_HOOK}(?=[{_VOWEL}])", "r"),
    (_HOOK, "er"),
]
_BAR_RULES = [
    (rf"vn{_BAR}(?<!\wvn{_BAR})(?!\w)", "vnd"),
    (f"{_BAR}(?<=[{_VOWEL}vw][nm]{_BAR})", ""),
    (f"([nm]){_BAR}", r"e\1"),
    (f"{_BAR}(?<=[{_VOWEL}vw]{_BAR})(?=[nm])", ""),
    (f"{_BAR}(?<=[{_VOWEL}vw]{_BAR})", "n"),
    (f"{_BAR}(?=[nm])", "e"),
    (rf"{_BAR}(?<=\w{_BAR})", "en"),
]
_IGNORED_MARKS = re.compile("[\u0300\u0301\u0302\u0307\u0328\u0332\u0357\u200d]")


def expand_abbreviations(text: str) -> str:
    """Return `text`, which must be in lower case and NFD, with its abbreviations expanded."""
    text = _IGNORED_MARKS.sub("", text).replace("c\u035b", "cetera")
    for superscript, replacement in _SUPERSCRIPT_VOWELS.items():
        text = text.replace(superscript, replacement)
    for sign, rules in ((_HOOK, _HOOK_RULES), (_BAR, _BAR_RULES)):
        if sign in text:
            for pattern, replacement in rules:
                text = re.sub(pattern, replacement, text)
    return text
