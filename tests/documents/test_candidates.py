import random
import subprocess
import sys

import pytest

from decifra.documents import cut, is_sign_name, merge_tokens, parse_document, split_symbols
from decifra.documents.segmentation import is_digit_stream, list_segmentations

CODES = random.Random(1).choices([f"{number:02}" for number in range(3, 90, 3)], k=300)
STREAM, SPACED = parse_document("".join(CODES)), parse_document(" ".join(CODES))


def get_codes(ciphertext):
    return [token.code for token in ciphertext.tokens]


def test_delimited_document_has_one_candidate():
    candidates = list_segmentations([SPACED])
    assert not candidates.has_undelimited
    assert not candidates.needs_rule_search
    assert candidates.list_ranked() == candidates.delimited == [[cut(SPACED, "space")]]


def test_stream_candidates_come_from_rule_search():
    candidates = list_segmentations([STREAM])
    assert candidates.has_undelimited
    assert candidates.symbols == [split_symbols(STREAM)]
    (best,) = candidates.list_ranked()[0]
    assert (get_codes(best), str(best.boundary)) == (CODES, "codes of 2 digits")


def test_infer_widths_false_leaves_stream_as_symbols():
    assert list_segmentations([STREAM], infer_widths=False).initial == [[split_symbols(STREAM)]]


def test_given_boundary_disables_rule_search():
    candidates = list_segmentations([STREAM], "width:3")
    assert not candidates.has_undelimited
    assert candidates.list_ranked() == [[cut(STREAM, "width:3")]]


def test_segmented_text_is_used_unchanged():
    ciphertext = split_symbols(STREAM)
    assert list_segmentations([ciphertext]).list_ranked() == [[ciphertext]]


def test_document_with_fewer_candidates_repeats_its_last():
    ambiguous = parse_document("1234567890")
    candidates = list_segmentations([ambiguous, SPACED]).initial
    assert len(candidates) == len(list_segmentations([ambiguous]).initial) > 1
    assert all(get_codes(second) == CODES for _, second in candidates)


@pytest.mark.parametrize(
    ("text", "boundary", "expected"),
    [
        ("120733", "char", True),
        ("#CIPHERTEXT\n1 2^. 0 7_, 3 3", "char", True),
        ("adfgx" * 12, "char", True),
        ("adfgx" * 11, "char", False),
        ("the quick brown fox jumps " * 5, "char", False),
        (" ".join(CODES), "space", False),
    ],
    ids=["digits", "marks", "small-alphabet", "short-sample", "letters", "whole-codes"],
)
def test_is_digit_stream(text, boundary, expected):
    assert is_digit_stream(cut(parse_document(text), boundary).tokens) is expected


def test_is_sign_name():
    assert all(map(is_sign_name, ["UpTack", "<sun>", "pi", "Sun^."]))
    assert not any(map(is_sign_name, ["a", "<", "a^.", "123"]))
    assert not is_sign_name("abc", min_length=4)


@pytest.mark.parametrize(("lengths", "message"), [([1, 2], "count 4, got 3"), ([4, 0], "got 0")])
def test_merge_tokens_rejects_invalid_lengths(lengths, message):
    with pytest.raises(ValueError, match=message):
        merge_tokens(split_symbols(parse_document("1234")), lengths)


def test_parsing_and_analysis_do_not_import_numba():
    script = """
import sys
from decifra.documents import parse_document
from decifra.documents.segmentation import list_segmentations

assert list_segmentations([parse_document("120733" * 30)]).needs_rule_search
assert "numpy" not in sys.modules
import decifra.api.analysis
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
