"""Apply repair rules to tokens. A token keeps its written `symbol`; only its `code` changes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from decifra.documents.ciphertext import (
    Ciphertext,
    Separator,
    Token,
    check_symbol_count,
    join_symbols,
)
from decifra.documents.document import Notice
from decifra.documents.repair_rules import RepairRule


def apply_repairs(ciphertext: Ciphertext, rules: Sequence[RepairRule]) -> Ciphertext:
    """Return `ciphertext` after `rules`, with a notice for each rule that matches nothing.

    Sign rules apply first, and then the others from left to right, the longest first. Within
    each of these two passes, no rule applies to the result of another.
    """
    # At a fixed width a single character is a part of a code, never a whole one.
    has_width = ciphertext.boundary.kind == "width"
    sign_rules = {
        rule.old_codes[0]: rule
        for rule in rules
        if rule.is_sign_rule or (has_width and _replaces_one_character(rule))
    }
    code_rules = {
        rule.old_codes: rule for rule in rules if sign_rules.get(rule.old_codes[0]) != rule
    }
    tokens, used_sign_rules = _replace_signs(ciphertext.tokens, sign_rules)
    tokens, used_code_rules = _replace_codes(tokens, code_rules, ciphertext.document.name)
    used_rules = used_sign_rules | used_code_rules
    advice = "" if ciphertext.boundary.is_delimited else f" ({ciphertext.boundary}; see --boundary)"
    notices = [
        Notice(tokens[0].line, f"the repair rule '{rule}' matches nothing in this text{advice}")
        for rule in rules
        if rule not in used_rules
    ]
    return replace(
        ciphertext,
        document=replace(ciphertext.document, repairs=tuple(rules)),
        tokens=tokens,
        notices=(*ciphertext.notices, *notices),
    )


def _replaces_one_character(rule: RepairRule) -> bool:
    return len("".join(rule.old_codes)) == len("".join(rule.new_codes)) == 1


def _replace_signs(
    tokens: list[Token], rules: dict[str, RepairRule]
) -> tuple[list[Token], set[RepairRule]]:
    """Return `tokens` with each sign in `rules` replaced inside the codes, and the rules used."""
    used_rules: set[RepairRule] = set()
    if not rules:
        return tokens, used_rules
    pattern = re.compile("|".join(map(re.escape, sorted(rules, key=len, reverse=True))))

    def get_replacement(match: re.Match[str]) -> str:
        used_rules.add(rules[match[0]])
        return rules[match[0]].new_codes[0]

    codes = {code for token in tokens for code in (token.code, *token.alternatives)}
    new_codes = {code: pattern.sub(get_replacement, code) for code in codes}
    return [
        token._replace(
            code=new_codes[token.code],
            alternatives=tuple(map(new_codes.__getitem__, token.alternatives)),
        )
        for token in tokens
    ], used_rules


def _replace_codes(
    tokens: list[Token], rules: dict[tuple[str, ...], RepairRule], document_name: str
) -> tuple[list[Token], set[RepairRule]]:
    """Return `tokens` with each run of codes in `rules` replaced, and the rules used."""
    codes = tuple(token.code for token in tokens)
    run_lengths = sorted(set(map(len, rules)), reverse=True)

    def find_rule(start: int) -> RepairRule | None:
        for length in run_lengths:
            if (rule := rules.get(codes[start : start + length])) and all(
                token.separator is not Separator.BREAK
                for token in tokens[start + 1 : start + length]
            ):
                return rule
        return None

    new_tokens: list[Token] = []
    used_rules, index = set(), 0
    while index < len(tokens):
        if rule := find_rule(index):
            used_rules.add(rule)
            end = index + len(rule.old_codes)
            new_tokens += _rewrite_run(tokens[index:end], rule.new_codes)
            check_symbol_count(document_name, len(new_tokens))
            index = end
        else:
            new_tokens.append(tokens[index])
            index += 1
    return new_tokens, used_rules


def _rewrite_run(run: list[Token], new_codes: tuple[str, ...]) -> list[Token]:
    """Return a token for each of `new_codes`. Their symbols concatenate to those of `run`."""
    if list(map(len, new_codes)) == [len(token.code) for token in run]:
        parts = run
    else:
        whole = join_symbols(run)
        offsets = [*accumulate(map(len, new_codes[:-1]), initial=0), len(whole.symbol)]
        # The token and the offset within it of each written character.
        origins = [(token, offset) for token in run for offset in range(len(token.symbol))]
        parts = []
        for start, end in pairwise(offsets):
            token, offset = origins[min(start, len(origins) - 1)]
            parts.append(
                token._replace(
                    symbol=whole.symbol[start:end],
                    separator=Separator.NONE
                    if offset or start >= len(origins)
                    else token.separator,
                    place=token.place + offset,
                    is_uncertain=whole.is_uncertain,
                    alternatives=(),
                )
            )
    return [
        token._replace(code=code, is_illegible=False)
        for token, code in zip(parts, new_codes, strict=True)
    ]
