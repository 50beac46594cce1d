"""Rules that correct a transcription's codes everywhere, and their syntax."""

import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from decifra.errors import DecifraError, convert_to_list

MAX_RULE_COUNT = 10_000
MAX_CODES_PER_SIDE = 8
MAX_RULE_LENGTH = 200  # Characters.
_SIGN_PREFIX = "sign:"
_SYNTAX = "write OLD=NEW, such as '17=11', '1723=17 23' to split or '1 7=17' to join"


class RepairRule(NamedTuple):
    """Replaces each run of `old_codes` by `new_codes`."""

    old_codes: tuple[str, ...]
    new_codes: tuple[str, ...]
    is_sign_rule: bool = False  # Each side is one sign, which is also replaced inside codes.

    def __str__(self) -> str:
        sides = " ".join(self.old_codes), " ".join(self.new_codes)
        separator = " = " if "=" in "".join(sides) else "="
        return _SIGN_PREFIX * self.is_sign_rule + separator.join(sides)


def parse_repair_rules(rules: str | Iterable[str]) -> tuple[RepairRule, ...]:
    """Parse `rules`, each of the form `[sign:]OLD=NEW`, and drop duplicates.

    Raises `DecifraError` if a rule is malformed, or if two rules replace the same codes.
    """
    texts: list[str] = convert_to_list(rules, "rules")
    if len(texts) > MAX_RULE_COUNT:
        raise DecifraError(
            f"at most {MAX_RULE_COUNT:,} repair rules may be given, got {len(texts):,}"
        )
    rules_by_target: dict[tuple[tuple[str, ...], bool], RepairRule] = {}
    for rule in map(_parse_rule, texts):
        first_rule = rules_by_target.setdefault((rule.old_codes, rule.is_sign_rule), rule)
        if first_rule != rule:
            raise DecifraError(
                f"the repair rules '{first_rule}' and '{rule}' contradict each other"
            )
    return tuple(rules_by_target.values())


def _parse_rule(text: str) -> RepairRule:
    """Parse one rule. Spaces around the separator allow codes that contain `=`."""
    text = unicodedata.normalize("NFC", " ".join(text.split()))
    if len(text) > MAX_RULE_LENGTH:
        raise DecifraError(
            f"a repair rule may have at most {MAX_RULE_LENGTH} characters, got {len(text):,}"
        )
    body = text.removeprefix(_SIGN_PREFIX)
    sides = [tuple(side.split()) for side in body.split(" = " if " = " in body else "=")]
    if len(sides) != 2 or not all(sides):
        raise DecifraError(f"the repair rule {text!r} is malformed: {_SYNTAX}")
    is_sign_rule = body != text
    max_count = 1 if is_sign_rule else MAX_CODES_PER_SIDE
    if (code_count := max(map(len, sides))) > max_count:
        raise DecifraError(
            f"the repair rule {text!r} has {code_count} codes on one side of '='; "
            f"the limit is {max_count}"
        )
    return RepairRule(sides[0], sides[1], is_sign_rule)
