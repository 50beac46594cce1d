"""CrypTool 2's n-gram statistics and dictionaries."""

from pathlib import Path
from typing import IO

import numpy as np

from decifra.errors import DecifraError
from decifra.models.bare_ngrams import RawNgrams
from decifra.models.formats import gzip_table
from decifra.models.model import LanguageModel
from decifra.text.languages import LANGUAGES, LATIN
lazy from decifra.files import MAX_FILE_BYTES

NGRAM_SIGNATURE = b"CTLS"
DICTIONARY_SIGNATURE = b"CT2DIC"
_MAX_WORD_LENGTH = 200
_MAX_LOG_COUNT = 40  # keeps the counts of a damaged table finite
_MIN_UNIGRAM_COUNT = 1000  # no letter is unseen, so the minimum value is not that of one count
# A dictionary is a trie in depth-first order, with these two control characters.
_WORD_END, _NODE_END = "\1", "\0"
# CrypTool 2 has these built in, so a file that replaces one of its own must keep them.
_ALPHABETS = {
    "de": LATIN + "äöüß",
    "es": LATIN + "ñ",
    "sv": LATIN + "åäö",
    "pl": "aąbcćdeęfghijklłmnńoópqrsśtuvwxyzźż",
    "tr": "abcçdefgğhiİjklmnoöprsştuüvyz",
    "el": LANGUAGES["el"].base_letters,
    "ru": "абвгдеёжзийклмнопрстуфхцчшщъыьэюя",
} | dict.fromkeys(["cs", "en", "fr", "hu", "it", "la", "nl", "pt"], LATIN)


def has_signature(path: Path, signature: bytes) -> bool:
    """Return whether `path` is a file whose decompressed content starts with `signature`."""
    if not path.is_file():
        return False
    with gzip_table.open_decompressed(path) as file:
        return file.read(len(signature)) == signature


def read_ngrams(path: Path) -> tuple[str, RawNgrams]:
    """Return the language code and the counts of the n-gram file at `path`.

    The file does not distinguish n-grams seen once from unseen ones.
    """
    with gzip_table.open_decompressed(path) as file:
        file.read(len(NGRAM_SIGNATURE))
        language = _read_string(file).lower()
        order = int.from_bytes(file.read(4), "little")
        characters = _read_string(file)
        indices, values, minimum = gzip_table.read_table(
            file, str(path), len(characters), order, "<f4"
        )
    counts = np.exp((values.astype(np.float64) - minimum).clip(0, _MAX_LOG_COUNT))
    if order == 1:
        counts *= _MIN_UNIGRAM_COUNT
    return language, RawNgrams(characters, indices, counts)


def get_file_names(model: LanguageModel, order: int, spaced: bool) -> list[str]:
    """Return the one file name under which CrypTool 2 looks for these n-grams."""
    return [f"{model.language}-{order}gram-nocs{'-sp' * spaced}.gz"]


def serialize_ngrams(model: LanguageModel, order: int, spaced: bool) -> list[bytes]:
    """Return the content of the file of `get_file_names`. `spaced` includes the word space.

    Each count is raised by one, so that an n-gram seen once scores above the unseen ones.
    """
    characters = _ALPHABETS.get(model.language, model.alphabet.letters) + " " * spaced
    cells = gzip_table.count_cells(model, characters, order)
    total = cells.counts.sum() + len(cells.keys) + 1
    header = NGRAM_SIGNATURE + _serialize_string(model.language) + order.to_bytes(4, "little")
    header += _serialize_string(gzip_table.convert_to_upper_case(characters))
    content = gzip_table.serialize_table(
        header,
        cells,
        len(characters) ** order,
        lambda counts: np.log((counts + 1) / total).astype("<f4"),
    )
    return [content]


def read_dictionary(path: Path) -> tuple[str, list[str]]:
    """Return the language code and the words of the dictionary at `path`."""
    if not has_signature(path, DICTIONARY_SIGNATURE):
        raise DecifraError(
            f"{path}: not a CrypTool 2 dictionary" if path.exists() else f"{path}: no such file"
        )
    with gzip_table.open_decompressed(path) as file:
        data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise DecifraError(f"{path}: it decompresses to more than {MAX_FILE_BYTES // 10**6} MB")
        language, _alphabet, body = data[len(DICTIONARY_SIGNATURE) :].split(b"\0", 2)
        words, prefix = [], ""
        for character in body[4:].decode():  # the first 4 bytes are the word count
            if character == _WORD_END:
                words.append(prefix)
            else:
                prefix = prefix[:-1] if character == _NODE_END else prefix + character
            if len(prefix) > _MAX_WORD_LENGTH:
                raise ValueError(f"a word is longer than {_MAX_WORD_LENGTH} characters")
        if prefix or not words:
            raise ValueError("the trie is incomplete or empty")
        return language.decode().lower(), words


def _read_string(file: IO[bytes]) -> str:
    """Read a .NET string: its length in one or two bytes of 7 bits each, then UTF-8."""
    length = file.read(1)[0]
    if length >= 128:
        length += 128 * file.read(1)[0] - 128
    return file.read(length).decode()


def _serialize_string(text: str) -> bytes:
    """Return `text` in the form that `_read_string` reads."""
    data = text.encode()
    high, low = divmod(len(data), 128)
    return bytes([low + 128, high] if high else [low]) + data
