"""Reading and decoding users' files, and the checks that precede writing for them."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import compress, count
from operator import ne
from pathlib import Path
from typing import BinaryIO

lazy from chardet import detect_all

from decifra.errors import DecifraError

MAX_FILE_BYTES = 20_000_000
BLOCK_LENGTH = 1 << 22  # Characters of a block of `read_blocks`, and bytes of its encoding sample.

_UNICODE_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_DETECTED_ENCODINGS = ("ascii", *_UNICODE_ENCODINGS, "cp1252", "cp1250")
# The detector's confidence is near 1 where the byte structure proves an encoding. Among 8-bit
# encodings it is a language score, and those within the margin of the best are all plausible.
_MIN_PROVEN_CONFIDENCE = 0.5
_CONFIDENCE_MARGIN = 0.03
_MAX_INVALID_BYTES_PER_CHARACTER = 4  # For each non-ASCII character, in damaged UTF-8.
_EXCERPT_RADIUS = 12  # Characters that a message quotes on each side of an ambiguous one.

_LITERAL_CELL = re.compile(r"[^\W\d_][^\W\d]*( [^\W\d]+)*|0|[1-9][0-9]{0,9}|")


class EncodingError(DecifraError):
    """Bytes that are damaged or ambiguous as text. The message names `--encoding`."""


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return the text of the file at `path` with its line endings unchanged. See `decode_text`."""
    return decode_text(read_bytes(path), str(path), encoding)


def read_bytes(path: Path) -> bytes:
    """Return the content of the file at `path`, which may have at most `MAX_FILE_BYTES`."""
    with open_for_reading(path) as file:
        data = file.read(MAX_FILE_BYTES + 1)
    check_file_size(data, str(path))
    return data


def read_blocks(
    path: Path, encoding: str | None = None, block_length: int = BLOCK_LENGTH
) -> Iterator[str]:
    """Yield the text of a file of any size, in blocks that end at a line end or else at a space."""
    name = str(path)
    with open_for_reading(path) as file:
        encoding = _select_encoding(file.read(BLOCK_LENGTH), name, encoding)
        file.seek(0)
        with io.TextIOWrapper(file, encoding, newline="") as stream, _report_damage(name, encoding):
            text = stream.read(block_length).removeprefix("\ufeff")
            _check_text(text, name)
            while next_text := stream.read(block_length):
                end = text.rfind("\n") + 1 or text.rfind(" ") + 1 or len(text)
                yield text[:end]
                text = text[end:] + next_text
            yield text


@contextlib.contextmanager
def open_for_reading(path: Path) -> Iterator[BinaryIO]:
    """Open `path` in binary mode. Any failure to open or read it becomes a `DecifraError`."""
    try:
        if path.is_dir():
            raise DecifraError(f"{path}: this is a directory, not a file")
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise DecifraError(f"{path}: no such file") from None
    except OSError as error:
        raise DecifraError(f"{path}: cannot be read ({error.strerror or error})") from None


def check_file_size(data: bytes, name: str) -> None:
    """Raise `DecifraError` for the file `name` if `data` is longer than `MAX_FILE_BYTES`."""
    if len(data) > MAX_FILE_BYTES:
        raise DecifraError(f"{name}: the file is larger than {MAX_FILE_BYTES // 10**6} MB")


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """Return the text in `data`, without a byte order mark. Error messages start with `name`.

    `encoding` applies unless `data` is evidently Unicode, so one value serves a mixed set of files.
    Raises `EncodingError` if `data` is damaged, or if it is ambiguous and `encoding` is None.
    """
    check_file_size(data, name)
    encoding = _select_encoding(data, name, encoding)
    with _report_damage(name, encoding, is_whole_file=True):
        text = data.decode(encoding).removeprefix("\ufeff")
    _check_text(text, name)
    return text


def check_encoding(encoding: str | None) -> None:
    """Raise `DecifraError` unless `encoding` is None or names a text encoding."""
    try:
        io.TextIOWrapper(io.BytesIO(), "utf-8" if encoding is None else encoding).close()
    except LookupError, TypeError, ValueError:
        raise DecifraError(
            f"encoding must be a name such as utf-8, cp1250 or latin-1, got {encoding!r}"
        ) from None


def _select_encoding(data: bytes, name: str, encoding: str | None) -> str:
    """Return the encoding for `data`, which is a file or its start, as `decode_text` describes."""
    check_encoding(encoding)
    guesses = detect_all(
        data,
        ignore_threshold=True,
        max_bytes=len(data) or 1,
        compat_names=False,
        include_encodings=_DETECTED_ENCODINGS,
    )
    best_encoding, best_confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if best_encoding in _UNICODE_ENCODINGS and best_confidence > _MIN_PROVEN_CONFIDENCE:
        return best_encoding
    if encoding is not None:
        return encoding
    if best_encoding is None:
        raise EncodingError(
            f"{name}: a binary or damaged file; if it is text, name its encoding with --encoding"
        )
    if data.isascii() or _is_damaged_utf8(data):
        return "utf-8"
    min_confidence = best_confidence - _CONFIDENCE_MARGIN
    for guess in guesses[1:]:
        if guess["encoding"] and guess["confidence"] >= min_confidence:
            _check_same_text(data, name, best_encoding, guess["encoding"])
    return best_encoding


def _is_damaged_utf8(data: bytes) -> bool:
    """Return whether `data` has more valid UTF-8 sequences than an 8-bit text has by accident."""
    text = data.decode("utf-8", "ignore")
    non_ascii_count = len(text) - len(text.encode("ascii", "ignore"))
    return len(data) - len(text.encode()) <= _MAX_INVALID_BYTES_PER_CHARACTER * non_ascii_count


def _check_same_text(data: bytes, name: str, *encodings: str) -> None:
    """Raise `EncodingError`, quoting the first difference, if two `encodings` differ on `data`."""
    first_text, second_text = (data.decode(encoding, "replace") for encoding in encodings)
    if first_text == second_text:
        return
    offset = next(compress(count(), map(ne, first_text, second_text, strict=False)), 0)
    line_start = first_text.rfind("\n", 0, offset) + 1
    excerpt = slice(max(line_start, offset - _EXCERPT_RADIUS), offset + _EXCERPT_RADIUS)
    readings = (
        f"{text[excerpt].splitlines()[0]!r} in {encoding}"
        for text, encoding in zip((first_text, second_text), encodings, strict=True)
    )
    raise EncodingError(
        f"{name}, line {first_text.count('\n', 0, offset) + 1}: the encoding is ambiguous, as the "
        f"bytes read {' and '.join(readings)}; name it with --encoding, or save the file as UTF-8"
    )


@contextlib.contextmanager
def _report_damage(name: str, encoding: str, is_whole_file: bool = False) -> Iterator[None]:
    """Convert a decoding failure to `EncodingError`, with its line number if `is_whole_file`."""
    try:
        yield
    except UnicodeError as error:
        location, cause = name, "the bytes are"
        if isinstance(error, UnicodeDecodeError):
            cause = f"the byte 0x{error.object[error.start :][:1].hex()} is"
            if is_whole_file:
                preceding_text = error.object[: error.start].decode(encoding, "ignore")
                location += f", line {preceding_text.count('\n') + 1}"
        raise EncodingError(
            f"{location}: {cause} not valid in {encoding}; the file is damaged, "
            "or needs another encoding, which --encoding names"
        ) from None


def _check_text(text: str, name: str) -> None:
    """Raise `DecifraError` if `text` is blank, or has a NUL character as no text file does."""
    if (offset := text.find("\0")) >= 0:
        raise EncodingError(
            f"{name}, line {text.count('\n', 0, offset) + 1}: a NUL byte; the file is binary or "
            "damaged, or needs another encoding, which --encoding names"
        )
    if not text or text.isspace():
        raise DecifraError(f"{name}: the file is empty")


def escape_spreadsheet_cell(text: str) -> str:
    """Prefix an apostrophe unless `text` is words or a plain integer.

    A spreadsheet would otherwise turn it into a formula, a date or another number.
    """
    return text if _LITERAL_CELL.fullmatch(text) else "'" + text


def check_output_paths(
    output_paths: Iterable[Path | None],
    input_paths: Iterable[str | os.PathLike[str] | None] = (),
    *,
    overwrite: bool,
) -> None:
    """Raise `DecifraError` if writing `output_paths` would lose a file or cannot succeed.

    Call this before the work starts. `overwrite` permits replacing an existing file, but never
    one of `input_paths` or another output. A device or a pipe is written to, not replaced, so it
    needs no `overwrite`. None stands for an option that was not given.
    """
    outputs = [path for path in output_paths if path is not None]
    if not outputs:
        return
    input_ids = {_identify_file(path) for path in input_paths if path is not None}
    output_ids = set()
    for path in outputs:
        file_id = _identify_file(path)
        if file_id in input_ids:
            raise DecifraError(f"{path}: this output is also an input; choose another path")
        if file_id in output_ids:
            raise DecifraError(f"{path}: two outputs have this path; choose another for one")
        output_ids.add(file_id)
        if path.is_dir():
            raise DecifraError(f"{path}: this is a directory, not a file")
        if not Path(os.path.realpath(path)).parent.is_dir():
            raise DecifraError(f"{path.parent}: no such directory")
    for path in outputs:
        if path.is_file() and not overwrite:
            raise DecifraError(f"{path}: the file exists; choose another path, or pass --overwrite")


def _identify_file(path: str | os.PathLike[str]) -> tuple[int, int] | str:
    """Return a value that is equal for all paths of one file, which need not exist yet."""
    real_path = os.path.realpath(path)
    with contextlib.suppress(OSError):
        status = Path(real_path).stat()
        if status.st_ino:  # Some network file systems have no inode numbers.
            return status.st_dev, status.st_ino
    ignores_case = sys.platform in ("darwin", "win32")  # on their default file systems
    return real_path.casefold() if ignores_case else real_path
