"""The assignment of an image to a text and a page, by the `#IMAGE NAME` headers or file names."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable
from functools import lru_cache
from itertools import count
from operator import attrgetter
from pathlib import PureWindowsPath

from decifra.documents import parse_document
from decifra.web.line_regions import load_regions
from decifra.web.project import BlobReader
from decifra.web.state import ItemId, PageImage, ProjectState, ProjectText

type PageNames = dict[str, int]  # page numbers by normalized image name

_SUFFIX = re.compile(r"\.(png|jpe?g|gif|webp|tiff?|bmp|pdf|txt|xml)$")
_MAX_CACHED_SOURCES = 256  # a batch of images is matched against the same texts


@lru_cache(maxsize=_MAX_CACHED_SOURCES)
def read_page_names(source: str) -> PageNames:
    """Return the page that follows each `#IMAGE NAME` header of the transcription `source`."""
    document = parse_document(source)
    page_names: PageNames = {}
    for header in document.headers:
        line_index = bisect_right(document.lines, header.line, key=attrgetter("number"))
        if header.field.startswith("IMAGE NAME") and line_index < len(document.lines):
            page_names.setdefault(_normalize_name(header.value), document.lines[line_index].page)
    return page_names


def list_named_pages(blobs: BlobReader, text: ProjectText) -> PageNames:
    """Return the pages of `text` by the image names in its headers, or in its PAGE or ALTO file."""
    region_pages = {
        _normalize_name(PureWindowsPath(region.image).name): region.page  # It knows both slashes.
        for region in reversed(load_regions(blobs, text))
        if region.image
    }
    return region_pages | read_page_names(blobs.read_text(text.source))


def find_named_page(
    image_name: str, page_names_by_text: Iterable[tuple[ItemId, PageNames]]
) -> tuple[ItemId, int] | None:
    """Return the ID of the first text that names the image, with the page, or None."""
    name = _normalize_name(image_name)
    for text_id, page_names in page_names_by_text:
        if name in page_names:
            return text_id, page_names[name]
    return None


def find_text_by_file_name(file_name: str, texts: Iterable[ProjectText]) -> ProjectText | None:
    """Return the text whose name begins `file_name`, as `r19.txt` does `r19-2.jpg`, or None.

    A number must be whole, so `r19.txt` does not match `r198.jpg`. The longest name wins.
    """
    name = _normalize_name(file_name, separator=" ")
    stems = {_normalize_name(text.name, separator=" "): text for text in texts}
    matches = [stem for stem in stems if re.match(rf"{re.escape(stem)}(?![^\W_])", name)]
    return stems[max(matches, key=len)] if matches else None


def assign_next_page(image: PageImage, text: ProjectText, state: ProjectState) -> None:
    """Assign `image` to the first page of `text` that has no image."""
    used_pages = {other.page for other in state.images if other.text_id == text.id}
    image.text_id, image.page = text.id, next(page for page in count(1) if page not in used_pages)


def _normalize_name(name: str, separator: str = "") -> str:
    """Ignore case, the file type and whitespace, in which headers and real files often differ."""
    return _SUFFIX.sub("", separator.join(unicodedata.normalize("NFC", name).casefold().split()))
