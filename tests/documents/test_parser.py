import random

import pytest

from decifra.documents import (
    Separator,
    cut,
    format_azdecrypt,
    format_prepared,
    format_reading,
    insert_cleartext_tags,
    mark_cleartext,
    parse_azdecrypt,
    parse_document,
)
from decifra.errors import DecifraError

CODES = random.Random(1).choices([f"{number:02}" for number in range(3, 90, 3)], k=300)
DECODE_HEADER = "#CIPHERTEXT\n#IMAGE NAME: 1.png\n"


def parse_symbols(text):
    return [token.symbol for token in cut(parse_document(text)).tokens]


@pytest.mark.parametrize("title", ["", "Letter to the duke\n", "# copied from the original\n"])
@pytest.mark.parametrize("delimiter", [" ", "\t", ", ", ";", ".", "-", "|", "/", "\n", ""])
def test_cut_infers_plain_delimiter(title, delimiter):
    rows = (delimiter.join(CODES[start : start + 20]) for start in range(0, 300, 20))
    assert parse_symbols(title + "\r\n".join(rows)) == CODES


@pytest.mark.parametrize("delimiter", [" . ", " , ", "  "])
def test_cut_restores_lost_decode_delimiter(delimiter):
    spaced_codes = [" ".join(code) for code in CODES]
    body = delimiter.join(spaced_codes[:99]) + " " + delimiter.join(spaced_codes[99:])
    assert parse_symbols(DECODE_HEADER + body) == CODES


def test_first_row_of_short_letter_cipher_is_not_title():
    text = "QWHDF ZKRPL MBVTA XNCUE GJOSI\nY"
    assert "".join(parse_symbols(text)) == "".join(text.split())


def test_cut_treats_markup_characters_as_symbols_in_plain_files():
    text = "# a ? ^ < b\n< # b a ? c\n# c ^ a b ?"
    assert parse_symbols(text) == text.split()


def test_cut_preserves_tags_doubts_and_line_layout():
    body = "<CLEARTEXT IT caro\namico> 1 2? . 6/8? 4 .\n3 ? . 1 2 ."
    document = parse_document(DECODE_HEADER + body)
    ciphertext = cut(document, "dot")
    first, second, third, _ = ciphertext.tokens
    assert (first.symbol, first.is_uncertain, first.separator) == ("12", True, Separator.BREAK)
    assert second.alternatives == ("84",)
    assert third.is_illegible
    assert document.languages == ["it"]
    assert format_reading(ciphertext, ["s", "i", "?", " s"]) == "caro\namico si\n? s"
    assert format_prepared(document) == "caro\namico 12.64.\n3.12.\n"


def test_cut_ends_codes_at_punctuation_and_single_letters():
    regular_lines = "1 5  x  3 4  2 2  m  7  3 7  p  1 1  2 5\n" * 6
    last_line = "y p f .  3 4 t . 1 5.  2 2 ( 1 )"
    ciphertext = cut(parse_document(DECODE_HEADER + regular_lines + last_line))
    codes = [token.code for token in ciphertext.tokens[60:]]
    assert codes == ["y", "p", "f", "34", "t", "15", "22"]
    assert "punctuation" in " ".join(map(str, ciphertext.warnings))


def test_cut_keeps_long_nomenclature_codes_whole():
    regular_lines = "94,41,07,12,33,12,07,41\n" * 10
    symbols = parse_symbols(DECODE_HEADER + regular_lines + "12,9441,07.33")
    assert symbols[-4:] == ["12", "9441", "07", "33"]


def test_cut_removes_spreadsheet_quotes():
    assert parse_symbols('"07","12","33"\n"12","07","7"') == ["07", "12", "33", "12", "07", "7"]


@pytest.mark.parametrize(("width", "code_count"), [(2, 400), (3, 400), (2, 9000)])
@pytest.mark.parametrize("insertion", ["", "77"])
def test_cut_resynchronizes_fixed_width_stream(width, code_count, insertion):
    rng = random.Random(width)
    alphabet = [str(number).zfill(width) for number in rng.sample(range(10**width), 25)]
    expected = rng.choices(alphabet, [1 / rank for rank in range(3, 28)], k=code_count)
    error_index = code_count * 3 // 4
    corrupted = expected.copy()
    corrupted[error_index] = expected[error_index][1:] + insertion
    ciphertext = cut(parse_document("".join(corrupted)))
    codes = [token.code for token in ciphertext.tokens]
    assert codes[: error_index - 4] == expected[: error_index - 4]
    assert codes[error_index + 5 - code_count :] == expected[error_index + 5 :]
    assert "shorter" in ciphertext.warnings[0].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DECODE_HEADER + "<IL " * 50, "nested"),
        (DECODE_HEADER, "no cipher"),
        ("a " * 1_000_001, "more than"),
        ("12 \0", "NUL character at offset 3"),
    ],
    ids=["deep-nesting", "empty", "too-long", "binary"],
)
def test_unusable_text_raises_error(text, message):
    with pytest.raises(DecifraError, match=message):
        parse_symbols(text)


def test_mark_cleartext_preserves_cipher_tokens():
    document = mark_cleartext(parse_document("12 07 und 33 12"), [(1, 6, 9, "de")])
    assert parse_symbols(document.text) == ["12", "07", "33", "12"]


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(2, 0, 2, None)], "line 2: the span from 0 to 2"),
        ([(1, 0, 5, None), (1, 3, 6, None)], "from 3 to 6"),
        ([(1, 6, 9, None)], "got 'a<b'"),
    ],
)
def test_mark_cleartext_rejects_invalid_spans(spans, message):
    with pytest.raises(DecifraError, match=message):
        mark_cleartext(parse_document("12 07 a<b 33"), spans)


def test_insert_cleartext_tags_writes_language_labels():
    text = insert_cleartext_tags("und 12 et", [(0, 3, "de"), (7, 9, None)])
    assert text == "<CLEARTEXT DE und> 12 <CLEARTEXT UN et>"


def test_azdecrypt_round_trip_renumbers_codes():
    (document,) = parse_azdecrypt(format_azdecrypt(cut(parse_document("07 7 x\n7 07"))))
    assert [token.symbol for token in cut(document, "space").tokens] == list("12321")


def test_parse_azdecrypt_reads_batches_and_character_ciphers():
    batch = "cipher_information=one\r\n01 2 1\r\nsolution_plaintext=\r\nABA\r\n\r\n#? a\r\n"
    first, second = parse_azdecrypt(batch)
    assert (first.name, first.text, first.headers[0].value) == ("one", "1 2 1\n", "ABA")
    assert second.text == "# ? a\n"
    assert parse_azdecrypt("#? a")[0].text == "# ? ␣ a\n"
    assert len(parse_azdecrypt("1 2\n\n3 4")) == 1
