"""The readers for PAGE XML and ALTO, in which recognition tools save lines and coordinates."""

import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from itertools import batched, chain
from operator import itemgetter
from typing import NamedTuple
from xml.etree.ElementTree import Element

from decifra.documents.containers.extraction import PAGE_HEADER, Extraction, Purpose
from decifra.documents.document import Notice
from decifra.documents.line_region import LineRegion, Points

# Types of regions whose text is not part of the running text: PAGE's, and SegmOnto's for ALTO.
_FURNITURE_TYPES = (
    "page-number", "catch-word", "signature-mark", "NumberingZone", "QuireMarksZone",
    "TopMargin", "BottomMargin",
)  # fmt: skip
_MAX_MARGIN_WORD_COUNT = 1  # A longer line in those margins is no page number or catchword.
_CUSTOM_TYPE = re.compile(r"structure\s*\{\s*type:\s*([\w-]+)")  # as Transkribus writes it
_CUSTOM_INDEX = re.compile(r"readingOrder\s*\{\s*index:\s*(\d+)")
_LINE_CONTAINERS = ("TextRegion", "TableCell")
_METADATA_TAGS = ("UserDefined", "Labels")  # of a group, beside its members


class _LayoutLine(NamedTuple):
    text: str
    polygon: Points
    baseline: Points = ()
    region_type: str | None = None
    is_hyphenated: bool = False  # its last word continues on the next line


class _LayoutPage(NamedTuple):
    image: str | None
    size: tuple[float, float] | None
    unit: str
    lines: list[_LayoutLine]


def read_page_xml(root: Element, purpose: Purpose) -> Extraction:
    """Return the lines of the PAGE XML document `root`, in its reading order."""
    pages = [
        _LayoutPage(
            page.get("imageFilename"),
            _parse_size(page, "imageWidth", "imageHeight"),
            "pixel",
            [line for region in _sort_regions(page) for line in _read_region(region)],
        )
        for page in root.findall("Page")
    ]
    return _join_pages(pages, purpose)


def read_alto(root: Element, purpose: Purpose) -> Extraction:
    """Return the lines of the ALTO document `root`."""
    image = root.findtext("Description/sourceImageInformation/fileName", "").strip() or None
    unit = root.findtext("Description/MeasurementUnit", "mm10").strip()  # ALTO 1's default
    label_by_id = {tag.get("ID", ""): tag.get("LABEL", "") for tag in root.iterfind("Tags/*")}
    references = (item.get("REF", "").split() for item in root.iterfind("ReadingOrder//ElementRef"))
    rank_by_id = _rank_ids(chain.from_iterable(references))
    pages = [
        _LayoutPage(
            image,
            _parse_size(page, "WIDTH", "HEIGHT"),
            unit,
            _read_alto_page(page, rank_by_id or _follow_next_blocks(page), label_by_id),
        )
        for page in root.findall("Layout/Page")
    ]
    return _join_pages(pages, purpose)


def _join_pages(pages: list[_LayoutPage], purpose: Purpose) -> Extraction:
    """Return the lines of `pages` that have text, each with its region."""
    texts: list[str] = []
    notices, regions, continues_word = [], [], False
    pages = [page for page in pages if any(line.text.strip() for line in page.lines)]
    for page_number, (image, size, unit, lines) in enumerate(pages, 1):
        if purpose == "cipher" and len(pages) > 1:
            texts.append(f"{PAGE_HEADER}: {page_number}")
        for line in lines:
            if not (text := " ".join(map(str.strip, line.text.splitlines())).strip()):
                continue
            if line.region_type in _FURNITURE_TYPES:
                message = f"{text[:40]!r} set aside: its region has the type {line.region_type}"
                notices.append(Notice(len(texts) + 1, message))
                continue
            if continues_word:
                texts[-1] += text
            else:
                texts.append(text)
            continues_word = line.is_hyphenated and purpose == "plaintext"
            regions.append(
                LineRegion(len(texts), page_number, image, size, unit, line.polygon, line.baseline)
            )
    return Extraction("".join(f"{text}\n" for text in texts), tuple(notices), tuple(regions))


def _sort_regions(page: Element) -> list[Element]:
    """Return the regions of `page` in its `ReadingOrder`. An unlisted one stays adjacent."""
    for table in page.iter("TableRegion"):
        table[:] = sorted(table, key=_get_cell_location)
    region_ids = chain.from_iterable(map(_iter_region_ids, page.findall("ReadingOrder")))
    return _sort_by_rank(page, _LINE_CONTAINERS, "id", _rank_ids(region_ids))


def _get_cell_location(cell: Element) -> list[float]:
    """Return the row and the column of a table's cell, as PAGE or Transkribus gives them."""
    if (role := cell.find("Roles/TableCellRole")) is not None:
        return _parse_numbers(role.get("rowIndex", ""), role.get("columnIndex", ""))
    return _parse_numbers(cell.get("row", ""), cell.get("col", ""))


def _rank_ids(ids: Iterable[str]) -> dict[str, int]:
    return {item: rank for rank, item in enumerate(dict.fromkeys(ids))}


def _sort_by_rank(
    page: Element, tags: Container[str], id_attribute: str, rank_by_id: Mapping[str, int]
) -> list[Element]:
    """Return the elements with one of `tags`. One without a rank has that of the one before it."""
    ranked_elements, rank = [], -1
    for element in page.iter():
        rank = rank_by_id.get(element.get(id_attribute, ""), rank)
        if element.tag in tags:
            ranked_elements.append((rank, element))
    return [element for _, element in sorted(ranked_elements, key=itemgetter(0))]


def _iter_region_ids(group: Element) -> Iterator[str]:
    for child in _sort_by_index(item for item in group if item.tag not in _METADATA_TAGS):
        if region_id := child.get("regionRef"):
            yield region_id
        yield from _iter_region_ids(child)


def _sort_by_index(elements: Iterable[Element]) -> list[Element]:
    """Return `elements` by their `index`, or in document order unless all have one."""
    unsorted = list(elements)
    indices = []
    for element in unsorted:
        custom_index = _CUSTOM_INDEX.search(element.get("custom", ""))
        index_text = element.get("index") or (custom_index[1] if custom_index else "")
        indices += _parse_numbers(index_text)[:1]
    if len(indices) < len(unsorted):
        return unsorted
    return [unsorted[position] for position in sorted(range(len(indices)), key=indices.__getitem__)]


def _read_region(region: Element) -> list[_LayoutLine]:
    """Return the lines of `region`. Its own text repeats theirs, so it is used only without any."""
    custom_type = _CUSTOM_TYPE.search(region.get("custom", ""))
    region_type = region.get("type") or (custom_type[1] if custom_type else None)
    lines = [
        _LayoutLine(
            _get_text(line) or " ".join(map(_get_word_text, line.findall("Word"))),
            _get_points(line.find("Coords")),
            _get_points(line.find("Baseline")),
            region_type,
        )
        for line in _sort_by_index(region.findall("TextLine"))
    ]
    if any(line.text.strip() for line in lines) or region.find("TextRegion") is not None:
        return lines
    polygon = _get_points(region.find("Coords"))
    return [_LayoutLine(text, polygon, (), region_type) for text in _get_text(region).splitlines()]


def _get_word_text(word: Element) -> str:
    return _get_text(word) or "".join(map(_get_text, word.findall("Glyph")))


def _get_text(element: Element) -> str:
    """Return the main reading of `element`, which is the `TextEquiv` with the lowest index."""
    for reading in _sort_by_index(element.findall("TextEquiv"))[:1]:
        return reading.findtext("Unicode") or reading.findtext("PlainText") or ""
    return ""


def _get_points(element: Element | None) -> Points:
    """Return the attribute `points`, or the `Point` children of the schemas before 2013."""
    if element is None:
        return ()
    children = (f"{point.get('x')},{point.get('y')}" for point in element.findall("Point"))
    return _parse_points(element.get("points") or " ".join(children))


def _follow_next_blocks(page: Element) -> dict[str, int]:
    """Return the rank of each block of an ALTO `page` along the chains of `IDNEXT`."""
    next_ids = {
        block.get("ID", ""): block.get("IDNEXT")
        for block in page.iter()
        if block.tag in ("TextBlock", "ComposedBlock")
    }
    successor_ids, rank_by_id = set(next_ids.values()), dict[str, int]()
    for first_id in next_ids if any(successor_ids) else ():
        block_id = None if first_id in successor_ids else first_id
        while block_id and block_id not in rank_by_id:
            rank_by_id[block_id], block_id = len(rank_by_id), next_ids.get(block_id)
    return rank_by_id


def _read_alto_page(
    page: Element, rank_by_id: Mapping[str, int], label_by_id: Mapping[str, str]
) -> list[_LayoutLine]:
    """Return the lines of `page` in the order of `rank_by_id`, with the types of their regions."""
    type_by_line = {
        line: margin.tag
        for margin in page
        for line in margin.iter("TextLine")
        if len(line.findall("String")) <= _MAX_MARGIN_WORD_COUNT
    }
    for block in page.iter("TextBlock"):
        for tag_id in block.get("TAGREFS", "").split():
            if (label := label_by_id.get(tag_id, "").partition(":")[0]) in _FURNITURE_TYPES:
                type_by_line |= dict.fromkeys(block.findall("TextLine"), label)
    lines = _sort_by_rank(page, ("TextLine",), "ID", rank_by_id)
    return [_read_alto_line(line, type_by_line.get(line)) for line in lines]


def _read_alto_line(line: Element, region_type: str | None) -> _LayoutLine:
    outline = line.find("Shape/Polygon")
    polygon = () if outline is None else _parse_points(outline.get("POINTS", ""))
    baseline = _parse_points(line.get("BASELINE", ""))
    match _parse_numbers(*(line.get(key, "") for key in ("HPOS", "VPOS", "WIDTH", "HEIGHT"))):
        case [left, top, width, height]:
            right, bottom = left + width, top + height
            polygon = polygon or ((left, top), (right, top), (right, bottom), (left, bottom))
            if len(heights := _parse_numbers(line.get("BASELINE", ""))) == 1:  # before ALTO 4.2
                baseline = (left, heights[0]), (right, heights[0])
    words = (string.get("CONTENT", "") for string in line.findall("String"))
    is_hyphenated = line.find("HYP") is not None
    return _LayoutLine(" ".join(words), polygon, baseline, region_type, is_hyphenated)


def _parse_size(page: Element, *attribute_names: str) -> tuple[float, float] | None:
    numbers = _parse_numbers(*(page.get(name, "") for name in attribute_names))
    return (numbers[0], numbers[1]) if len(numbers) == 2 else None


def _parse_points(text: str) -> Points:
    numbers = _parse_numbers(text)
    return () if len(numbers) % 2 else tuple((x, y) for x, y in batched(numbers, 2, strict=True))


def _parse_numbers(*texts: str) -> list[float]:
    """Return the numbers between commas or spaces in `texts`, or none if any is malformed."""
    try:
        numbers = list(map(float, " ".join(texts).replace(",", " ").split()))
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []
