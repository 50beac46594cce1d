"""The ZIP archive of a Word or Excel file, unpacked within a size limit."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from decifra.errors import DecifraError
from decifra.files import MAX_FILE_BYTES

MAX_MEMBER_COUNT = 10_000
_XML_MEMBER = re.compile(r".*\.(xml|rels)", re.IGNORECASE)
# `zipfile` can bound the output of these methods, and they are the only ones that Office allows.
_COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ARCHIVE_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError,
    OverflowError,
)  # fmt: skip


def list_members(data: bytes, name: str) -> list[str]:
    """Return the paths in the archive `data`. Error messages start with `name`."""
    with _open_archive(data, name) as archive:
        return archive.namelist()


def unpack_xml_members(data: bytes, name: str) -> dict[str, bytes]:
    """Return the XML members of the archive `data` by path. Images are never unpacked.

    Raises `DecifraError` if together they exceed `MAX_FILE_BYTES`.
    """
    with _open_archive(data, name) as archive:
        members = [
            member for member in archive.infolist() if _XML_MEMBER.fullmatch(member.filename)
        ]
        if len(members) > MAX_MEMBER_COUNT:
            raise DecifraError(
                f"{name}: the archive may have {MAX_MEMBER_COUNT:,} parts, got {len(members):,}"
            )
        if (size := sum(member.file_size for member in members)) > MAX_FILE_BYTES:
            raise DecifraError(
                f"{name}: unpacked, it may have {MAX_FILE_BYTES // 10**6} MB of XML, "
                f"got {size:,} bytes"
            )
        contents = {}
        for member in members:
            if member.compress_type not in _COMPRESSION_METHODS:
                raise zipfile.BadZipFile
            with archive.open(member) as file:  # The size bounds a member that understates it.
                contents[member.filename] = file.read(member.file_size + 1)
        return contents


@contextmanager
def _open_archive(data: bytes, name: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            yield archive
    except _ARCHIVE_ERRORS:
        raise DecifraError(f"{name}: the archive is damaged, or needs a password") from None
