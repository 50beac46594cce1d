"""Tests of the layouts and separators in which people type their transcriptions."""

import random

import pytest

from decifra.documents import (
    SpanKind,
    cut,
    format_plain,
    format_reading,
    infer_segmentations,
    parse_azdecrypt,
    parse_document,
)
from decifra.errors import DecifraError

CODES = random.Random(1).choices([f"{number:02}" for number in range(3, 90, 3)], k=120)
ROWS = [CODES[start : start + 15] for start in range(0, len(CODES), 15)]
DECODE_HEADER = "#CIPHERTEXT\n#CATALOG NAME: 1\n"


def parse_symbols(text):
    return [token.symbol for token in cut(parse_document(text)).tokens]


def get_warnings(text):
    return " ".join(map(str, cut(parse_document(text)).warnings))


@pytest.mark.parametrize("delimiter", [" ", ".", ""])
@pytest.mark.parametrize(
    "label",
    ["{} ", "{:02} ", "{}. ", "{}: ", "{})", "[{}] ", "L{} ", "R{:02}\t", "line {}: ", "f12r.{} ",
     "{} | ", "C: ", "R{:02} cipher: ", "Zeile: "],
)  # fmt: skip
def test_line_labels_are_not_cipher(label, delimiter):
    rows = (label.format(number) + delimiter.join(row) for number, row in enumerate(ROWS, 1))
    assert parse_symbols("Letter to the duke\n" + "\n".join(rows)) == CODES


def test_line_numbers_may_restart_and_skip_wrapped_lines():
    labels = ["1 ", "2 ", "3 ", "", "4 ", "1 ", "2 ", "3 "]
    text = "\n".join(label + " ".join(row) for label, row in zip(labels, ROWS, strict=True))
    assert parse_symbols(text) == CODES
    assert "line labels such as '1' set aside, 7" in get_warnings(text)


def test_first_codes_of_random_lines_are_never_line_numbers():
    rng = random.Random(0)
    for _ in range(300):
        rows = [[str(rng.randint(1, 40)) for _ in range(9)] for _ in range(rng.randint(2, 8))]
        assert not parse_document("\n".join(map(" ".join, rows))).warnings


def test_first_digits_of_spaced_codes_are_not_line_numbers():
    text = "\n".join(f"{digit} 0 9 .  1 0 3 .  2 2 7 ." for digit in "1121112111211121")
    assert not parse_document(DECODE_HEADER + text).warnings


def test_bar_after_one_line_number_is_symbol():
    assert parse_symbols("01 a # b\n02 | b c\n03 c % a") == list("a#b|bcc%a")


def test_plaintext_role_becomes_gloss():
    text = "".join(f"C: {' '.join(row)}\nP: some words\n" for row in ROWS)
    assert parse_symbols(text) == CODES
    assert parse_document(text).plaintext.splitlines() == ["some words"] * len(ROWS)


@pytest.mark.parametrize(
    "marker",
    ["== P{0} f.{0}r ==", "--- page {} ---", "[f. {}v]", "Page {}", "fol. {}r", "[{}r]", "p. {}"],
)
def test_page_markers_start_pages(marker):
    rows = [" ".join(row) for row in ROWS]
    text = "\n".join([marker.format(1), *rows[:4], marker.format(2), *rows[4:]])
    tokens = cut(parse_document(text)).tokens
    assert [token.symbol for token in tokens] == CODES
    assert [token.page for token in tokens] == [1] * 60 + [2] * 60


@pytest.mark.parametrize("line_end", ["-\n", " -\n", "=\n=", "¬\n"])
@pytest.mark.parametrize("delimiter", [" ", ""])
def test_line_end_hyphens_are_not_cipher(line_end, delimiter):
    text = line_end.join(map(delimiter.join, ROWS))
    assert parse_symbols(text) == CODES
    assert "at the ends of lines" in get_warnings(text)


def test_dash_that_also_occurs_inside_lines_is_symbol():
    text = "a # - b c % d -\nb % a d c # b -\n% c a # d b a c"
    assert parse_symbols(text) == text.split()


@pytest.mark.parametrize("header", ["", DECODE_HEADER])
def test_bracketed_words_are_cleartext(header):
    codes = " ".join(CODES)
    text = f"{header}<Felelt:> {codes} <hogy> [...] {codes} <az kit> [f. 2r]"
    document = parse_document(text)
    assert parse_symbols(text) == CODES * 2
    cleartext = [span.text for _, span in document.get_spans(SpanKind.CLEARTEXT)]
    assert cleartext == ["Felelt:", "hogy", "az kit"]
    assert len(document.get_spans(SpanKind.LOST)) == 1


@pytest.mark.parametrize("text", ["12 <sun> 7 <Cn> 33 4 7 12 9", "H < k a b . > + < M < 9 # <"])
def test_sign_names_and_unpaired_brackets_are_symbols(text):
    assert parse_symbols(text) == text.split()


@pytest.mark.parametrize(
    ("delimiter", "plus"), [(".", " + "), ("-", "+"), (" ", " + "), ("", " + ")]
)
def test_plus_between_words_is_gap(delimiter, plus):
    rows = (
        plus.join(map(delimiter.join, [row[:3], row[3:9], row[9:11], row[11:]])) for row in ROWS
    )
    ciphertext = cut(parse_document("\n".join(rows)))
    assert [token.symbol for token in ciphertext.tokens] == CODES
    assert format_plain(ciphertext).count("  ") == 3 * len(ROWS)


@pytest.mark.parametrize(
    "marked_codes",
    [["1+5+", "10+", "21*", "0_", "26:", "4'", "ba", "+"], ["82d", "65db", "192.10-", "1235+y"]],
)
def test_marked_codes_between_spaces_stay_whole(marked_codes):
    rng = random.Random(2)
    codes = [rng.choice([str(rng.randint(100, 999)) + "u", *marked_codes]) for _ in range(80)]
    assert parse_symbols(" ".join(codes)) == codes


@pytest.mark.parametrize("header", ["", DECODE_HEADER])
def test_wide_gaps_separate_codes_of_letters(header):
    alphabet = ["op", "fu", "47", "ap", "tis", "34", "x", "pli", "m", "7", "ci", "plu"]
    rows = [random.Random(seed).choices(alphabet, k=20) for seed in range(10)]
    text = header + "\n".join("  ".join(map(" ".join, row)) for row in rows)
    assert parse_symbols(text) == [code for row in rows for code in row]


@pytest.mark.parametrize("header", ["", DECODE_HEADER])
@pytest.mark.parametrize("code_count", [25, 100_000])
@pytest.mark.parametrize("width", [4, 5])
def test_spaced_digit_groups_are_codes(header, code_count, width):
    rng = random.Random(3)
    code_book = [str(rng.randrange(10**width)).zfill(width) for _ in range(code_count)]
    codes = rng.choices(code_book, k=60)
    assert parse_symbols(header + " ".join(codes)) == codes


@pytest.mark.parametrize("width", [4, 5])
def test_stream_in_telegram_groups_is_segmented_across_groups(width):
    codes = random.Random(4).choices(CODES, k=200)
    stream = "".join(codes)
    text = " ".join(stream[start : start + width] for start in range(0, len(stream), width))
    assert parse_symbols(text) == codes
    assert infer_segmentations(parse_document(text))[-1].boundary.kind == "space"


def test_wide_gaps_keep_letter_pairs_among_single_letters():
    codes = random.Random(7).choices(["a", "m", "a", "m", "zg", "16", "29", "33", "47"], k=200)
    assert parse_symbols(DECODE_HEADER + "  ".join(map(" ".join, codes))) == codes


def test_morse_groups_are_codes():
    ciphertext = cut(parse_document("... . -. -.. / .... . .-.. .--.\n- --- / -- ."))
    assert format_plain(ciphertext) == "... . -. -..  .... . .-.. .--.\n- ---  -- .\n"


@pytest.mark.parametrize(("header", "delimiter"), [("", " "), ("", "."), (DECODE_HEADER, " ")])
def test_doubt_marks_are_not_codes(header, delimiter):
    text = header + delimiter.join(["?", "24|22", "31?", *CODES])
    unread, ambiguous, doubtful, *others = cut(parse_document(text)).tokens
    assert unread.is_illegible
    assert (ambiguous.symbol, ambiguous.code, ambiguous.alternatives) == ("24|22", "24", ("22",))
    assert (doubtful.code, doubtful.is_uncertain) == ("31", True)
    assert [token.code for token in others] == CODES


def test_question_mark_among_other_signs_is_symbol():
    tokens = cut(parse_document("5 3 ‡ ? † 3 0 ) ) 6 * ; 4 ? 8 | 2")).tokens
    assert not any(token.is_uncertain for token in tokens)


@pytest.mark.parametrize("header", ["", DECODE_HEADER])
def test_ctts_export_keeps_symbol_names(header):
    text = f"{header}# 1.png\nx.;_dot;12;7_;13;\n#;a^b;big loop;\n\n# 2.png\n-;1/2;12;\n\n"
    ciphertext = cut(parse_document(text))
    expected = ["x.", "_dot", "12", "7_", "13", "#", "a^b", "bigloop", "-", "1/2", "12"]
    assert [token.code for token in ciphertext.tokens] == expected
    assert [token.page for token in ciphertext.tokens] == [1] * 8 + [2] * 3
    assert format_reading(ciphertext, "abcdefghijk") == "abcde\nfgh\n\nijk"


@pytest.mark.parametrize("byte_order_mark", ["\ufeff", "\xef\xbb\xbf"])
def test_azdecrypt_batch_skips_spaces_and_keeps_dashes(byte_order_mark):
    batch = (
        "output_sub_directory=one\r\nA B-\r\nC A\r\n\r\niterations=9\r\n1-2 3\r\n\r\n1 02\r\n3-4 1"
    )
    documents = parse_azdecrypt(byte_order_mark + batch)
    assert documents[0].name == "one"
    assert [document.text for document in documents] == ["A B -\nC A\n", "1 - 2 3\n", "1 2\n34 1\n"]


def test_azdecrypt_batch_is_refused_as_one_cipher():
    with pytest.raises(DecifraError, match="--from azdecrypt"):
        parse_document("cipher_information=one\n1 2 3\n")
