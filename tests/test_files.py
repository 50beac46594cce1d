"""Decoding of users' text files, and the writing of output files."""

import inspect
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import decifra
from decifra import cache
from decifra.atomic_write import write_atomically
from decifra.cli import app
from decifra.errors import DecifraError
from decifra.files import EncodingError, decode_text, read_blocks, read_text

POLISH_TEXT = "Król wziął ze sobą sługi, które dały mu wiadomość o księciu.\n"
AMBIGUOUS_KEY = "1,a\n2,ę\n3,b\n"  # The byte of ę is ê in Windows-1252.
RUSSIAN_LINE = "Государь изволил писать к вам о делах\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32", "cp1252"]
)
@pytest.mark.parametrize(
    "text", ["12 13 é 14 15 16", "† ‡ 3 4 5 6 7 8 9\r\n", "1 - ä\n2 - ö\n3 - ß"]
)
def test_unambiguous_bytes_need_no_encoding(text, encoding):
    assert decode_text(text.encode(encoding), "x") == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (POLISH_TEXT, "cp1250"),
        ("Le roi est arrivé hier à la frontière avec son frère, et il espère la paix.", "cp1252"),
    ],
)
def test_words_decide_between_code_pages(text, encoding):
    assert decode_text(text.encode(encoding), "x") == text


def test_ambiguous_bytes_give_both_readings():
    with pytest.raises(EncodingError, match=r"x, line 2: .* ambiguous.*--encoding") as error_info:
        decode_text(AMBIGUOUS_KEY.encode("cp1250"), "x")
    assert "'2,ę' in cp1250" in str(error_info.value)
    assert "'2,ê' in cp1252" in str(error_info.value)


def test_other_code_page_needs_encoding():
    data = (RUSSIAN_LINE * 5).encode("cp1251")
    with pytest.raises(EncodingError, match="--encoding"):
        decode_text(data, "x")
    assert decode_text(data, "x", "cp1251") == RUSSIAN_LINE * 5


@pytest.mark.parametrize("text", ["März 1750\n12 13", "† ‡ †\n12 13", RUSSIAN_LINE])
@pytest.mark.parametrize("encoding", [None, "utf-8"])
def test_invalid_byte_in_utf8_is_reported(text, encoding):
    with pytest.raises(EncodingError, match=r"line 2: the byte 0xe9 .* damaged.*--encoding"):
        decode_text(text.encode() + b" \xe9 14", "x", encoding)


@pytest.mark.parametrize("actual_encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
def test_encoding_applies_only_to_files_that_are_not_unicode(actual_encoding):
    assert decode_text(AMBIGUOUS_KEY.encode(actual_encoding), "x", "cp1250") == AMBIGUOUS_KEY


@pytest.mark.parametrize("encoding", ["klingon", "base64", "", 1250])
def test_unknown_encoding_is_rejected(encoding):
    with pytest.raises(DecifraError, match=f"encoding must be .* got {encoding!r}"):
        decode_text(b"12 13", "x", encoding)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \n", "empty"),
        (b"\x89PNG\0\0\0\0\1", "binary"),
        (b"12 13\0 14 15", "binary"),
        (b"12 13 14 15\n" * 20 + b"\0", "line 21: a NUL byte"),
    ],
)
def test_unusable_file_is_rejected(tmp_path, data, cause):
    (tmp_path / "a").write_bytes(data)
    with pytest.raises(DecifraError, match=cause):
        read_text(tmp_path / "a")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_read_blocks_ends_each_block_at_a_line_end(tmp_path, encoding, monkeypatch):
    monkeypatch.setattr("decifra.files.BLOCK_LENGTH", 1001)  # The sample ends inside a character.
    (tmp_path / "a").write_text(RUSSIAN_LINE * 200, encoding, newline="")
    blocks = list(read_blocks(tmp_path / "a", block_length=1000))
    assert "".join(blocks) == RUSSIAN_LINE * 200
    assert len(blocks) == 8 and all(block.endswith("\n") for block in blocks)


def test_read_blocks_reports_invalid_byte_after_the_sample(tmp_path, monkeypatch):
    monkeypatch.setattr("decifra.files.BLOCK_LENGTH", 100)
    (tmp_path / "a").write_bytes(b"the king\n" * 5000 + b"\xea\n")
    with pytest.raises(EncodingError, match=r"0xea .*--encoding"):
        list(read_blocks(tmp_path / "a"))
    assert "".join(read_blocks(tmp_path / "a", "cp1250")).endswith("ę\n")


def test_every_command_that_reads_files_has_encoding_option():
    commands = get_command(app).commands
    without_option = {
        name
        for name, command in commands.items()
        if not any("--encoding" in parameter.opts for parameter in command.params)
    }
    assert without_option == {"models", "serve"}


@pytest.mark.parametrize(
    "arguments",
    [
        ["analyse", "cipher.txt"],
        ["detect", "cipher.txt"],
        ["convert", "cipher.txt", "--to", "plain"],
        ["convert", "key.csv", "--to", "decode"],
        ["key", "key.csv"],
        ["compare", "key.csv", "key.csv"],
        ["decode", "cipher.txt", "--key", "key.csv", "--language", "en"],
        ["match", "cipher.txt", "--keys", "key.csv", "--language", "en"],
        ["encrypt", "cipher.txt"],
        ["train", "cipher.txt", "--language", "pl", "--output", "own.model"],
    ],
    ids=lambda arguments: "-".join(arguments[:2]),
)
def test_command_passes_encoding_to_its_readers(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    Path("key.csv").write_text(AMBIGUOUS_KEY, "cp1250")
    Path("cipher.txt").write_text("1 2 3 2 3 1 a b\n" * 6 + "12,ę", "cp1250")
    assert CliRunner().invoke(app, arguments).exit_code == 1
    result = CliRunner().invoke(app, [*arguments, "--encoding", "cp1250"])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    "name", ["read_document", "solve_together", "align", "check_tags", "evaluate", "run_study"]
)
def test_function_has_encoding_parameter(name):
    assert "encoding" in inspect.signature(getattr(decifra, name)).parameters


def test_failed_write_leaves_no_file(tmp_path):
    with pytest.raises(DecifraError, match="cannot be written"):
        write_atomically(tmp_path / "missing" / "a", b"x")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "module",
    [
        "cache.py",
        "models/model.py",
        "cleartext/lexicon.py",
        "decoding/beam_search.py",
    ],
)
def test_cache_keys_do_not_cover_text_decoding(module):
    package = Path(cache.__file__).parent
    with_decoding = cache.compute_source_key(package / module, package / "files.py")
    assert cache.compute_source_key(package / module) != with_decoding


def test_cache_key_covers_the_module_behind_a_re_export(tmp_path):
    package, source = Path(cache.__file__).parent, tmp_path / "kernel.py"
    source.write_text("\nfrom decifra.keys import NULL\n", "utf-8")
    with_values = cache.compute_source_key(source, package / "keys" / "values.py")
    assert cache.compute_source_key(source) == with_values
