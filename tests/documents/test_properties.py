import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from decifra.documents import (
    Separator,
    cut,
    format_azdecrypt,
    format_plain,
    format_prepared,
    infer_segmentations,
    parse_azdecrypt,
    parse_document,
    read_document,
    write_document,
)
from decifra.errors import DecifraError

DECODE_HEADER = "#CIPHERTEXT\n#IMAGE NAME: 1.png\n"
FRAGMENTS = [
    *"0123456789", *["  ", " ", " ", " ", "\n", "\r\n", "\r"], *".,;?/^_=-<>#(){}|*é☉a", "__", "^.",
    "<CLEARTEXT IT ", "<PLAINTEXT FR ", "<IL>", "#IMAGE NAME: 2\n", "UpTack", "1/2", "\u0301",
]  # fmt: skip
ARBITRARY_TEXTS = st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=80).map("".join)
CODE_ROWS = st.lists(
    st.lists(st.sampled_from(["07", "12", "33", "41", "58", "96"]), min_size=6, max_size=12),
    min_size=4,
    max_size=8,
)


def parse_codes(text):
    return [token.code for token in cut(parse_document(text)).tokens]


@given(
    st.sampled_from(["", DECODE_HEADER]),
    ARBITRARY_TEXTS,
    st.sampled_from([None, "dot", "gap", "space", "width:2"]),
)
def test_any_text_is_rejected_or_gives_tokens_with_correct_offsets(header, body, boundary):
    try:
        document = parse_document(header + body)
        ciphertexts = [cut(document, boundary)] if boundary else infer_segmentations(document)
        format_prepared(document)
    except DecifraError as error:
        assert str(error).startswith("<text>")
        return
    lines = {line.number: line for line in document.lines}
    assert all(document.text.startswith(line.text, line.offset) for line in document.lines)
    for tokens in (ciphertext.tokens for ciphertext in ciphertexts):
        locations = [(token.line, token.place) for token in tokens]
        assert locations == sorted(set(locations))
        assert tokens[0].separator is Separator.BREAK
        for token in tokens:
            written = unicodedata.normalize("NFD", lines[token.line].text[token.place])
            assert written[0] == unicodedata.normalize("NFD", token.symbol)[0]


@given(ARBITRARY_TEXTS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_write_document_is_lossless(tmp_path_factory, body, encoding):
    directory = tmp_path_factory.mktemp("round-trip")
    text = DECODE_HEADER + body.replace("<", "", max(0, body.count("<") - 7))
    (directory / "in.txt").write_bytes(text.encode(encoding))
    document = read_document(directory / "in.txt")
    write_document(document, directory / "out.txt")
    assert (directory / "out.txt").read_bytes() == text.encode()
    assert read_document(directory / "out.txt").lines == document.lines


@given(
    CODE_ROWS, st.sampled_from([" . ", " , ", "  "]), st.sampled_from(["\n", "\r", "\r\n", "\n \n"])
)
def test_cut_recovers_codes_from_decode_layouts(rows, delimiter, line_end):
    lines = (delimiter.join(map(" ".join, row)) + delimiter.rstrip() for row in rows)
    expected = [code for row in rows for code in row]
    assert parse_codes(DECODE_HEADER + line_end.join(lines)) == expected


@given(CODE_ROWS)
def test_exported_formats_preserve_repetition_pattern(rows):
    ciphertext = cut(parse_document("\n".join(map(",".join, rows))))
    codes = [code for row in rows for code in row]
    assert parse_codes(format_plain(ciphertext)) == codes
    (document,) = parse_azdecrypt(format_azdecrypt(ciphertext))
    numbers = [token.code for token in cut(document, "space").tokens]
    assert list(map(numbers.index, numbers)) == list(map(codes.index, codes))
