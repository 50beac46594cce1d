"""The forms of a transcription that the API's functions accept."""

from os import PathLike, fspath
from pathlib import Path

from decifra.documents import Document, read_document

type Source = str | PathLike[str] | Document  # a string is a path; `parse_document` takes text


def load_document(source: Source, encoding: str | None = None) -> Document:
    """Return `source` if it is a document, and otherwise read the file at that path."""
    if isinstance(source, Document):
        return source
    return read_document(Path(source), encoding=encoding)


def get_source_name(source: Source) -> str:
    """Return the path of `source` as it was given, or the document's name."""
    return source.name if isinstance(source, Document) else fspath(source)
