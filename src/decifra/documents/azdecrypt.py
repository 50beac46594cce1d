"""AZdecrypt's cipher files and batch files, which it reads by two different sets of rules."""

import re
from itertools import accumulate, count, repeat

from decifra.documents.boundary import Boundary
from decifra.documents.ciphertext import Ciphertext, Separator
from decifra.documents.document import Document, Header, Line
from decifra.errors import DecifraError

MAX_AZDECRYPT_TOKENS = 4000
AZDECRYPT_SETTING = re.compile(
    r"(cipher_information|(?:output|results)_sub_directory|iterations(?:_factor)?|reverse_solve"
    r"|solution_plaintext)=(.*)"
)
_BYTE_ORDER_MARK = re.compile("^(?:\ufeff|\xef\xbb\xbf)")  # decoded, or as UTF-8 bytes in Latin-1


def format_azdecrypt(ciphertext: Ciphertext) -> str:
    """Return `ciphertext` in AZdecrypt's numeric format, with the codes renumbered from 1."""
    if len(ciphertext.tokens) > MAX_AZDECRYPT_TOKENS:
        raise DecifraError(
            f"{ciphertext.document.name}: AZdecrypt takes at most {MAX_AZDECRYPT_TOKENS:,} "
            f"symbols, got {len(ciphertext.tokens):,}"
        )
    code_numbers: dict[str, int] = {}
    rows: list[list[str]] = []
    for token in ciphertext.tokens:
        if not rows or token.separator >= Separator.LINE:
            rows.append([])
        rows[-1].append(str(code_numbers.setdefault(token.code, len(code_numbers) + 1)))
    return "".join(" ".join(row) + "\r\n" for row in rows)


def parse_azdecrypt(text: str, name: str = "<text>") -> list[Document]:
    """Return the ciphers of a single or batch file. Each character of `text` stands for a byte.

    A space that is a symbol becomes `␣`. A batch's solution becomes the header `SOLUTION`.
    """
    text = re.sub(r"\r\n?", "\n", _BYTE_ORDER_MARK.sub("", text))
    if AZDECRYPT_SETTING.search(text):
        documents = [_parse_batch_item(block, name) for block in re.split(r"\n\n+", text)]
    else:
        documents = [_create_document(name, _parse_single_cipher(text), solution="")]
    if not (documents := [document for document in documents if document.lines]):
        raise DecifraError(f"{name}: there are no cipher symbols in it")
    return documents


def _parse_single_cipher(text: str) -> list[list[str]]:
    """Return each row's symbols. A space is a symbol, and among numbers `-` is ignored."""
    rows = text.split("\n")
    if re.fullmatch(r"[0-9 \t\n-]*", text) and re.search(r"[ \n]", text):
        return [_parse_numbers(row.replace("-", "")) for row in rows]
    return [list(map(_escape_character, row.replace("\t", ""))) for row in rows]


def _parse_batch_item(block: str, default_name: str) -> Document:
    """Return the cipher in `block`. Its first row decides the form, and a space is no symbol."""
    settings: dict[str, str] = {}
    rows: list[str] = []
    solution_rows: list[str] = []
    for row in filter(None, block.split("\n")):
        if setting := AZDECRYPT_SETTING.search(row):
            settings[setting[1]] = setting[2]
        else:
            (solution_rows if "solution_plaintext" in settings else rows).append(row)
    if rows and re.fullmatch("[0-9 ]+", rows[0]) and " " in rows[0] and rows[0].strip():
        symbol_rows = [_parse_numbers(re.sub("[^0-9 ]", "", row)) for row in rows]
    else:
        symbol_rows = [list(map(_escape_character, row.replace(" ", ""))) for row in rows]
    name_fields = "cipher_information", "output_sub_directory", "results_sub_directory"
    name = next(filter(None, map(settings.get, name_fields)), default_name)
    solution = settings.get("solution_plaintext", "") + "".join(solution_rows)
    return _create_document(name, symbol_rows, "".join(solution.split()))


def _parse_numbers(row: str) -> list[str]:
    return [number.lstrip("0") or "0" for number in row.split()]


def _create_document(name: str, symbol_rows: list[list[str]], solution: str) -> Document:
    texts = [" ".join(row) for row in symbol_rows if row]
    offsets = accumulate((len(text) + 1 for text in texts), initial=0)
    lines = tuple(map(Line, count(1), repeat(1), offsets, texts, strict=False))
    headers = (Header("SOLUTION", solution, 0),) if solution else ()
    text = "\n".join(texts) + "\n"
    return Document(name, text, False, headers, lines, (), declared_boundary=Boundary("space"))


def _escape_character(character: str) -> str:
    """Return a visible symbol for `character`, which may be a space or a control character."""
    if character == " ":
        return "␣"
    return character if character.isprintable() else f"x{ord(character):02x}"
