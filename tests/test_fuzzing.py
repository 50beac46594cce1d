"""Damaged files give a result or a `DecifraError`. FUZZ_ROUNDS makes the search longer."""

import base64
import contextlib
import gzip
import os
import random
import shutil
import zlib
from functools import partial
from pathlib import Path

import pytest

import decifra
from decifra.ciphers.key_files import find_family_key
from decifra.documents import (
    cut,
    format_prepared,
    infer_segmentations,
    parse_azdecrypt,
    parse_document,
)
from decifra.edition.text_file import RECORD_MARKER, apply_text_file, format_text_file
from decifra.errors import DecifraError
from decifra.files import decode_text
from decifra.keys import KEY_FORMATS, format_key, parse_key
from decifra.models.formats.cryptool import read_dictionary
from decifra.models.formats.external_model import open_external_model
from decifra.models.registry import load_models
from decifra.models.trainer import train_model
from decifra.study.settings import read_settings
from decifra.web.downloads import export_project
from decifra.web.store import ProjectStore

ROUND_COUNT = int(os.environ.get("FUZZ_ROUNDS", "100"))
FRAGMENTS = [
    fragment.encode()
    for fragment in (
        *"<>?/^_{}()[]|#\"'\\,;.=-*\t\n\r\0 ²٣é\u0301\u200b\u2028\ufeff",
        *("<CLEARTEXT IT ", "<IL>", "<NULL>", " - ", "1/2", "^{", "__", "#PAGE", "\\u{d800}"),
        *("9" * 5000, "0-99999999999", "-1", "1e999", "nan", "[" * 50, "code", "\n\n", "  "),
    )
]
CIPHERS = [
    "#CIPHERTEXT\n#IMAGE NAME: 1\n<CLEARTEXT IT addi 3 di\nmaggio> 1 2. 3? 4^. 5/6? . UpTack ==\n"
    + "2 2. 1 0 9. 4__ 7. ? 1 ( 1 )\n" * 3
    + "<PLAINTEXT IT la pace>\n",
    "#CATALOG NAME: x\n" + "1 2  3 4  5 1 2  7\n" * 6,
    "A title of the letter\n" + "12, 7, 33 / 104, 12\n" * 5,
    "120733120745" * 12,
    "P1.L01 ab {clear words} c\nP1.L02 Hzp8q†\n",
    "12\n7\n\n33\n12\n",
    "#page1.jpg\n" + "sun;a/b;12;?;\n" * 4,
    "== f.12r ==\n01 C: 12 7 33-\n02 P: the\n03 C: 24|22 + 7? [dear sir] 33\nPage 2\n04 C: 12 7\n",
    "Wkh 3 vklsv, Vlu! Zh-kdyh qr euhdg; vhqg vrph.\n" * 3,
    ".- -... / -.-. .-\n" * 4,
]
KEYS = [
    "#KEY: x\n#ESCAPES: 1\n12|47 - a\n4? - u|v\n(80-89) - <NULL>\n<NOTE a\nb>\n5 - \\u{7c}\n",
    "Score: 1\n12|13 - a\n_x - _\n",
    '"a" "12" "47"\n<NULL> "9"\n"the" "8" yes\n',
    "A title\nvalue;code;doubt\na;12|47;yes\nb;'07;\n",
    "a,12,47\nb,13\nc,14\n",
    "#code,value,source,key notes\n# names\n12,a,f. 3,x\n13,b,'=1,\n",
    '12 - a\n#<COLUMNS> ["12", "a", {"source": "f. 3"}]\n',
    "12 = a, 13, 14 = b\n15=c 16=d\n",
    "plain:  a  b  c  i/j\ncipher: 12 13 14 15\n        22    24\nnulls: 90, 91\n",
    "a,b,c,d,e,f,g,h,i,k,l\nq,w,e,r,t,z,u,i,o,p,a\n",
    '{"key": {"a": ["07", 12], "b": 13, "c": null}}',
    '[{"code": [7, 12], "value": "a", "doubt": true}, {"code": 13, "value": null}]',
]
FAMILY_KEYS = [
    "#FAMILY: affine\n#SHIFT: 3\n#MULTIPLIER: 5\n#ALPHABET: abcdefghijklmnopqrstuvwxyz\n",
    "#FAMILY: reversed\n#REVERSED: words\n",
    "#FAMILY: autokey\n#KEYWORD: harbour\n#VARIANT: beaufort\n",
    "#FAMILY: gronsfeld\n#KEYWORD: 3141\n",
    "#FAMILY: quagmire\n#PLAIN-ALPHABET: abcdefghijklmnopqrstuvwxyz\n"
    "#CIPHER-ALPHABET: qwertyuiopasdfghjklzxcvbnm\n#KEYWORD: sea\n",
    "#FAMILY: double-columnar\n#FIRST-ORDER: 3 1 2\n#SECOND-KEYWORD: ship\n",
    "#FAMILY: rail-fence\n#RAILS: 3\n#OFFSET: 1\n",
    "#FAMILY: route\n#ROUTE: spiral-by-row\n#WIDTH: 4\n#CORNER: top-left\n#DIRECTION: read\n",
    "#FAMILY: transposed-substitution\n#TRANSPOSITION: columnar\n#ORDER: 2 1 3\na - t\nd - h\n",
    "#FAMILY: adfgx\n#KEYWORD: sea\n#SQUARE: qwertyuiopasdfghklzxcvbnm\n",
    "family: playfair\nkeyword: harbour\n",
]
STUDY = """corpus = "texts.jsonl"\nlanguage = "de"\nlengths = [200, 500]\nhomophones = "two"
models = ["own"]\nciphers = 3\n[periods]\nearly = [1500, 1599]\nlate = [1600, 1699]\n"""


def generate_mutations(data, round_count):
    """Yield copies of `data` with a few spans deleted, replaced or repeated."""
    rng = random.Random(data)
    for _ in range(round_count):
        mutated = bytearray(data)
        for _ in range(rng.choice([1, 1, 2, 4, 10])):
            start = rng.randrange(min(len(mutated), rng.choice([40, 400, 10**9])) + 1)
            size = rng.choice([0, 0, 1, 1, 5, 30, rng.choice([1, len(mutated)])])
            replacements = [b"", rng.randbytes(min(size, 1)), mutated[start : start + size] * 3]
            mutated[start : start + size] = rng.choice([*replacements, *rng.sample(FRAGMENTS, 4)])
        yield bytes(mutated)


def fuzz_reader(read, data, round_count=ROUND_COUNT):
    """Check that `read` accepts `data`, and raises only `DecifraError` for its mutations."""
    read(data)
    for mutated in generate_mutations(data, round_count):
        try:
            with contextlib.suppress(DecifraError):
                read(mutated)
        except Exception as error:
            error.add_note(f"the file began with {mutated[:300]!r}")
            raise


@pytest.mark.parametrize("text", CIPHERS, ids=range(len(CIPHERS)))
def test_damaged_transcription_raises_only_decifra_error(text):
    def read(data):
        document = parse_document(decode_text(data, "x"))
        assert all(segmentation.tokens for segmentation in infer_segmentations(document))
        format_prepared(document)
        for boundary in ("space", "gap", "width:3"):
            cut(document, boundary)
        parse_azdecrypt(document.text, "x")

    fuzz_reader(read, text.encode())


@pytest.mark.parametrize("text", KEYS, ids=range(len(KEYS)))
def test_damaged_key_raises_only_decifra_error(text):
    def read(data):
        key = parse_key(decode_text(data, "x"))
        assert key.entries
        for file_format in KEY_FORMATS:
            with contextlib.suppress(DecifraError):
                format_key(key, file_format).encode()

    fuzz_reader(read, text.encode())


@pytest.mark.parametrize("text", FAMILY_KEYS, ids=range(len(FAMILY_KEYS)))
def test_damaged_family_key_raises_only_decifra_error(text):
    document = parse_document("adfgx dagfx fadgx xgfda\n")
    assert find_family_key(parse_key(text))

    def read(data):
        key = parse_key(decode_text(data, "x"))
        if find_family_key(key):
            assert decifra.decode(document, key, language="en", year=1650).tokens

    fuzz_reader(read, text.encode())


def test_damaged_repair_rules_raise_only_decifra_error():
    document = parse_document("71 3624 1 7 b2 a= 71\n" * 3)

    def read(data):
        assert cut(decifra.repair(document, decode_text(data, "x").splitlines()), "space").tokens

    fuzz_reader(read, b"71=21\n3624=36 24\n1 7=17\nsign:b=6\na= = c\n")


@pytest.fixture(scope="module")
def edition():
    encryption = decifra.encrypt("my lord i came to this town on the evening", seed=0)
    document = parse_document(f"<CLEARTEXT EN Sir,> {encryption.cipher}")
    decoding = decifra.decode(document, encryption.key, language="en", year=1650)
    draft = decifra.create_edition(decoding)
    return draft.revise_text(draft.text.replace("came", "C[l]ome, {A note.}\n\n"))


def export_edited_text(edition, content):
    revised = apply_text_file(edition, content)
    assert format_text_file(revised)
    for file_format in ("html", "tei", "text"):
        assert decifra.export_edition(revised, file_format)


def test_damaged_edition_text_raises_only_decifra_error(edition):
    def read(data):
        export_edited_text(edition, decode_text(data, "x"))

    fuzz_reader(read, format_text_file(edition).encode())


def test_damaged_edition_record_raises_only_decifra_error(edition):
    """Mutate the record before compression, since its checksum would reject any other change."""
    _, _, record = format_text_file(edition).partition(RECORD_MARKER)
    encoded_record = "".join(line for line in record.splitlines() if not line.startswith("#"))

    def read(data):
        mutated_record = base64.b64encode(zlib.compress(data)).decode()
        export_edited_text(edition, f"{edition.text}\n{RECORD_MARKER}\n{mutated_record}")

    fuzz_reader(read, zlib.decompress(base64.b64decode(encoded_record)))


@pytest.fixture
def model(tmp_path, letter):
    (tmp_path / "text.txt").write_text(letter, "utf-8")
    decifra.train([tmp_path / "text.txt"], language="en", output=tmp_path / "own.model")
    return tmp_path / "own.model"


@pytest.mark.parametrize(
    ("file_format", "suffix", "is_decompressed"),
    [
        ("cryptool-ngrams", ".gz", True),
        ("cryptool-ngrams", ".gz", False),
        ("azdecrypt-ngrams", ".gz", True),
        ("azdecrypt-ngrams", ".ini", False),
    ],
)
def test_damaged_external_model_raises_only_decifra_error(
    model, tmp_path, file_format, suffix, is_decompressed
):
    decifra.convert(model, file_format, order=2, output=tmp_path / "out")
    (path,) = (tmp_path / "out").glob(f"*{suffix}")

    def read(data):
        path.write_bytes(gzip.compress(data) if is_decompressed else data)
        open_external_model(path)

    data = path.read_bytes()
    fuzz_reader(read, gzip.decompress(data) if is_decompressed else data, ROUND_COUNT // 3)


def test_damaged_model_raises_only_decifra_error(model):
    def read(data):
        model.write_bytes(data)
        for loaded_model in load_models(model):
            loaded_model.file.read_ngrams(loaded_model.file.periods[0])
            loaded_model.file.read_words(loaded_model.file.periods[0])

    fuzz_reader(read, model.read_bytes(), ROUND_COUNT // 3)


def test_damaged_dictionary_raises_only_decifra_error(tmp_path):
    def read(data):
        (tmp_path / "a.dic").write_bytes(gzip.compress(data))
        assert read_dictionary(tmp_path / "a.dic")[1]

    fuzz_reader(read, b"CT2DICen\0utf-8\0\2\0\0\0an\1\0t\1\0\0")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "# date: 1650\nmy lord the king is come to town\n"),
        ("a.txt", "the 120\nking 7\nmy lord 3\n"),
        ("a.txt", "t h 12\nh e 9\ne _ 7\n"),
        ("a.jsonl", '{"text": "my lord the king is come", "year": 1650}\n'),
    ],
)
def test_damaged_training_file_raises_only_decifra_error(tmp_path, name, text, monkeypatch):
    monkeypatch.setattr("decifra.models.formats.histcorp._MAX_WORDS", 2000)

    def read(data):
        (tmp_path / name).write_bytes(data)
        train_model([tmp_path / name], "en")

    fuzz_reader(read, text.encode(), ROUND_COUNT // 3)


def test_damaged_study_settings_raise_only_decifra_error(tmp_path):
    def read(data):
        (tmp_path / "study.toml").write_bytes(data)
        read_settings(tmp_path / "study.toml")

    fuzz_reader(read, STUDY.encode())


def fuzz_database(read, path):
    """Mutate bytes of `path` in place. SQLite would reject every copy of another length."""
    data, rng = path.read_bytes(), random.Random(0)
    nonzero_offsets = [offset for offset, byte in enumerate(data) if byte]
    read()
    for _ in range(ROUND_COUNT):
        mutated = bytearray(data)
        for offset in rng.sample(nonzero_offsets, rng.choice([1, 1, 3])):
            mutated[offset] = rng.choice([0, mutated[offset] ^ 1, rng.randrange(256)])
        path.write_bytes(mutated)
        with contextlib.suppress(DecifraError):
            read()


def test_damaged_project_raises_only_decifra_error(tmp_path):
    def read():
        store = ProjectStore(tmp_path)
        store.list_projects()
        with store.open_project("version-1") as project:
            for download_format in ("transcription", "report", "key", "json"):
                export_project(project, download_format, None)

    shutil.copy(Path(__file__).parent / "stored" / "version-1.decifra", tmp_path)
    fuzz_database(read, tmp_path / "version-1.decifra")


def test_damaged_study_database_raises_only_decifra_error(tmp_path, monkeypatch):
    corpus = Path(__file__).parents[1] / "examples" / "study" / "corpus.jsonl"
    (tmp_path / "a.toml").write_text(
        f"corpus = '{corpus}'\nlanguage = 'en'\nlengths = 20\norders = 3\nciphers = 2\n"
        "models = 'own'\nmax_steps = 1000\n[periods]\nlate = [1800, 1899]",
        "utf-8",
    )
    for plot in ("draw_heat_map", "draw_accuracy_curves"):  # Drawing would take most of the time.
        monkeypatch.setattr(f"decifra.study.plots.{plot}", lambda *_: b"")
    run = partial(decifra.run_study, tmp_path / "a.toml", output=tmp_path / "out", jobs=1)
    fuzz_database(partial(run, report_only=True), run().folder / "study.sqlite")


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (parse_document, "#CIPHERTEXT\n" + "<NOTE " * 50_000 + ">" * 50_000, "nested"),
        (parse_document, "1 " * 2_100_000, "more than 1,000,000"),
        (parse_key, "#KEY:\n1-1000000000 - <NULL>", "at most 10,000"),
    ],
    ids=["nested tags", "one line", "range"],
)
def test_input_beyond_a_limit_is_rejected(read, text, cause):
    with pytest.raises(DecifraError, match=cause):
        read(text)
