"""AZdecrypt's n-gram files: a table of scaled logarithms, and an `.ini` file that describes it."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decifra.errors import DecifraError
from decifra.models.bare_ngrams import RawNgrams
from decifra.models.formats import gzip_table
from decifra.models.model import LanguageModel
from decifra.text.languages import LANGUAGES
lazy from decifra.files import read_bytes


class _SolverSettings(NamedTuple):
    entropy_weight: float  # the exponent of the letter entropy in AZdecrypt's score
    temperature: int


# For orders 2 and 3, those of the jarlve_reddit_v1912 models that AZdecrypt ships.
_SETTINGS_BY_ORDER = {
    2: _SolverSettings(0.25, 35),
    3: _SolverSettings(0.25, 150),
    4: _SolverSettings(0.75, 550),
    5: _SolverSettings(1, 800),
}
# AZdecrypt's name for each language. In a file name it selects the built-in word spacing.
_LANGUAGE_NAMES = {code: language.name.lower() for code, language in LANGUAGES.items()} | {
    "af": "african", "ar": "arabic", "az": "azerbaijani", "be": "belarusian", "bg": "bulgarian",
    "bs": "bosnian", "ca": "catalan", "ceb": "cebuano", "da": "danish", "eo": "esperanto",
    "et": "estonian", "fa": "persian", "fi": "finnish", "he": "hebrew", "hr": "croatian",
    "hy": "armenian", "id": "indonesian", "lt": "lithuanian", "lv": "latvian",
    "nb": "norwegianbokmal", "no": "norwegian", "ro": "romanian", "sk": "slovak",
    "sl": "slovenian", "sq": "albanian", "ta": "tamil", "tr": "turkish", "tt": "tatar",
    "uk": "ukrainian", "vi": "vietnamese", "zh": "chinese",
}  # fmt: skip
_LANGUAGE_CODES = {name: code for code, name in _LANGUAGE_NAMES.items()} | {
    "austriangerman": "de",
    "moldavian": "ro",
    "slovene": "sl",
}
_TYPICAL_SCORE = 24_000  # of ordinary text; the temperatures assume it
_DEFAULT_SCALE = 10  # a value is this times the logarithm of a count, unless the table disagrees
_CANDIDATE_SCALES = np.geomspace(5, 60, 80).tolist()
_TABLE_SUFFIXES = (".txt.gz", ".gz", ".bin", ".txt")
_ASCII_SUBSTITUTES = "!#$%&()*+,-./0123456789:;<>?@[]^_abcdefghijklmnopqrstuvwxyz{|}~"
_MAX_ALPHABET_SIZE = 100
_MAX_TEXT_BYTES = 150_000_000
_INVALID_INDEX = 255


def find_model_files(path: Path) -> tuple[Path, Path] | None:
    """Return the paths of the `.ini` file and the table, given either, or None for another file.

    Raises `DecifraError` if `path` belongs to a model whose other file is missing.
    """
    suffixes = (".ini", *_TABLE_SUFFIXES)
    suffix = next(filter(path.name.lower().endswith, suffixes), None)
    if suffix is None or not path.is_file():
        return None
    stem = path.name[: -len(suffix)]
    if suffix == ".ini":
        candidates = (path.with_name(stem + table_suffix) for table_suffix in _TABLE_SUFFIXES)
        ini_path, table_path = path, next(filter(Path.is_file, candidates), None)
    else:
        ini_path, table_path = path.with_name(stem + ".ini"), path
    if not ini_path.is_file() and not re.match(r"\d-grams_", stem):
        return None
    if table_path is None or not ini_path.is_file():
        missing = f"{stem}.ini" if table_path else f"its table, such as {stem}.gz,"
        raise DecifraError(f"{path}: an AZdecrypt model needs {missing} in the same directory")
    return ini_path, table_path


def read_ngrams(ini_path: Path, table_path: Path) -> tuple[str | None, RawNgrams]:
    """Return the language code that the file name implies, and the approximate counts."""
    lines = re.split(r"\r\n|\r|\n", read_bytes(ini_path).decode("latin-1"))
    size_match = re.fullmatch(r"[^=]*=\s*(b|t|old|)([1-9])\s*", lines[0])
    alphabet = lines[3].partition("=")[2] if len(lines) > 3 else ""
    if not size_match or not 2 <= len(alphabet) <= _MAX_ALPHABET_SIZE:
        raise DecifraError(
            f"{ini_path}: expected the n-gram size on line 1, and an alphabet of 2 to "
            f"{_MAX_ALPHABET_SIZE} characters on line 4"
        )
    form, order = size_match[1], int(size_match[2])
    if order > gzip_table.MAX_ORDER:
        raise DecifraError(f"{ini_path}: models of order {order} are not read; use 6 or less")
    with gzip_table.open_decompressed(table_path) as file:
        starts_with_letters = set(file.read(order).decode("latin-1")) <= set(alphabet)
        file.seek(0)
        if form == "b" or not (form or starts_with_letters):
            indices, values, _ = gzip_table.read_table(
                file, str(table_path), len(alphabet), order, np.uint8
            )
        else:
            data = file.read(_MAX_TEXT_BYTES + 1)
            if len(data) > _MAX_TEXT_BYTES:
                raise DecifraError(f"{table_path}: more than {_MAX_TEXT_BYTES // 10**6} MB of text")
            indices, values = _parse_text_table(data, alphabet, order, is_legacy=form == "old")
    legend_matches = (re.fullmatch(r"(.) = Unicode (\d{2,5})\s*", line) for line in lines[5:])
    legend = {match[1]: chr(int(match[2])) for match in legend_matches if match}
    characters = [legend.get(character, character) for character in alphabet]
    counts = np.exp(values / _estimate_scale(indices, values))
    return _parse_language(ini_path.stem), RawNgrams(characters, indices, counts)


def get_file_names(model: LanguageModel, order: int, spaced: bool) -> list[str]:
    """Return the names of the table and the `.ini` file, in AZdecrypt's naming scheme."""
    source = re.sub(r"[^A-Za-z0-9-]", "-", model.name) + "-sp" * spaced
    language_name = _LANGUAGE_NAMES.get(model.language, model.language.lower())
    stem = f"{order}-grams_{language_name}_decifra_{source}_v1"
    return [f"{stem}.gz", f"{stem}.ini"]


def serialize_ngrams(model: LanguageModel, order: int, spaced: bool) -> list[bytes]:
    """Return the binary table and its `.ini` file. `spaced` includes the word space."""
    characters = model.alphabet.letters + " " * spaced
    cells = gzip_table.count_cells(model, characters, order)
    entropy_weight, temperature = _SETTINGS_BY_ORDER[order]

    # Leave-one-out: new text scores as each n-gram would if that occurrence were not counted.
    frequencies = cells.counts / cells.counts.sum()
    mean_value = max(1.0, frequencies @ _encode_counts((cells.counts - 1).clip(0)))
    letter_frequencies = np.bincount(cells.keys % len(characters), frequencies)
    entropy_bits = -(letter_frequencies * np.log2(letter_frequencies + 1e-12)).sum()

    capitals = gzip_table.convert_to_upper_case(characters)
    non_ascii_letters = (letter for letter in capitals if not letter.isascii())
    substitutes = dict(zip(non_ascii_letters, _ASCII_SUBSTITUTES, strict=False))
    lines = [
        f"N-gram size=b{order}",
        f"N-gram factor={_TYPICAL_SCORE / mean_value / entropy_bits**entropy_weight:.4f}",
        f"Entropy weight={entropy_weight}",
        "Alphabet=" + "".join(substitutes.get(letter, letter) for letter in capitals),
        f"Temperature={temperature}",
    ]
    if substitutes:
        lines += ["", *(f"{sign} = Unicode {ord(letter)}" for letter, sign in substitutes.items())]
    table = gzip_table.serialize_table(b"", cells, len(characters) ** order, _encode_counts)
    return [table, "\r\n".join(lines).encode("ascii")]


def _encode_counts(counts: NDArray[np.float64]) -> NDArray[np.uint8]:
    return np.asarray(np.rint(_DEFAULT_SCALE * np.log1p(counts)).clip(0, 255), np.uint8)


def _parse_language(stem: str) -> str | None:
    """Return the code of the language in a `stem` of the form N-grams_LANGUAGE_..., or None.

    A qualifier after the name is ignored, as in `russian(russia)` and `german+spaces`.
    """
    match = re.match(r"[^_]*_([a-z]+)", stem.lower())
    return _LANGUAGE_CODES.get(match[1]) if match else None


def _parse_text_table(
    data: bytes, alphabet: str, order: int, is_legacy: bool
) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the n-grams, with shape (order, ngram_count), and the values of the text form.

    A record has `order` letters, then the value in 3 characters, or in tenths in 4 if `is_legacy`.
    """
    digit_count, divisor = (4, 10) if is_legacy else (3, 1)
    text_bytes = np.frombuffer(data.translate(None, delete=bytes(range(32))), np.uint8)
    records = text_bytes.reshape(-1, order + digit_count)
    index_by_byte = np.full(256, _INVALID_INDEX, np.uint8)
    index_by_byte[list(alphabet.encode("latin-1"))] = np.arange(len(alphabet))
    indices, digits = index_by_byte[records[:, :order].T], records[:, order:]
    if not (((digits >= ord("0")) & (digits <= ord("9"))) | (digits == ord(" "))).all():
        raise ValueError("a value has a character that is neither a digit nor a space")
    digit_values = (digits & 15).astype(np.int32)  # 0 for a space
    values = digit_values @ 10 ** np.arange(digit_count - 1, -1, -1) // divisor
    is_kept = (indices != _INVALID_INDEX).all(axis=0) & (values > 0)
    return indices[:, is_kept], values[is_kept].clip(0, 255).astype(np.uint8)


def _estimate_scale(indices: NDArray[np.uint8], values: NDArray[np.uint8]) -> float:
    """Return the factor between `values` and log counts, which the file does not state.

    Only at the true scale does each letter end as many n-grams as it begins. The default scale is
    kept unless another fits clearly better.
    """
    first_histogram, last_histogram = (
        np.bincount(
            letters.astype(np.int64) * 256 + values, minlength=256 * _MAX_ALPHABET_SIZE
        ).reshape(-1, 256)
        for letters in (indices[0], indices[-1])
    )

    def compute_imbalance(scale: float) -> float:
        counts = np.exp(np.arange(256) / scale)
        difference = np.abs((first_histogram - last_histogram) @ counts).sum()
        return float(difference / max((first_histogram @ counts).sum(), 1))

    best_scale = min(_CANDIDATE_SCALES, key=compute_imbalance)
    if compute_imbalance(_DEFAULT_SCALE) <= 2 * compute_imbalance(best_scale) + 0.01:
        return _DEFAULT_SCALE
    return float(best_scale)
