"""The coordinates that a PAGE XML or ALTO file gave for a text's lines, across edits of it."""

from difflib import SequenceMatcher

from decifra.documents import Document, LineRegion, parse_document
from decifra.web.project import BlobReader, Project
from decifra.web.state import ProjectText, StoredRegions


def store_regions(project: Project, text: ProjectText, document: Document) -> None:
    """Store the regions of the imported `document` with `text`, if it has any."""
    if document.regions:
        text.regions = project.write_blob(StoredRegions(regions=list(document.regions)))


def load_regions(blobs: BlobReader, text: ProjectText) -> tuple[LineRegion, ...]:
    """Return the regions of the lines that `text` has now."""
    stored = blobs.read_optional_model(StoredRegions, text.regions)
    return tuple(stored.regions) if stored else ()


def transfer_regions(project: Project, text: ProjectText, old_source: str, source: str) -> None:
    """Move the regions of `text` from the lines of `old_source` to those of `source`.

    The region of a deleted line returns if that line is inserted again, as by cutting and pasting.
    """
    if not (stored := project.read_optional_model(StoredRegions, text.regions)):
        return
    old_lines, new_lines = (
        {line.number: line.text.strip() for line in parse_document(item).lines}
        for item in (old_source, source)
    )
    new_numbers = _map_line_numbers(old_lines, new_lines)
    region_by_line, detached = {}, list(stored.detached)
    for region in stored.regions:
        if region.line in new_numbers:
            region_by_line[new_numbers[region.line]] = region
        elif region.line in old_lines:
            detached.append((old_lines[region.line], region))
    free_numbers = {new_lines[number]: number for number in new_lines.keys() - region_by_line}
    remaining = []
    for line_text, region in detached:
        if number := free_numbers.pop(line_text, None):
            region_by_line[number] = region
        else:
            remaining.append((line_text, region))
    regions = [region._replace(line=number) for number, region in sorted(region_by_line.items())]
    text.regions = project.write_blob(StoredRegions(regions=regions, detached=remaining))


def _map_line_numbers(old_lines: dict[int, str], new_lines: dict[int, str]) -> dict[int, int]:
    """Return the new number of each line that is kept, or is changed where it stands."""
    old_numbers, new_numbers, mapping = list(old_lines), list(new_lines), dict[int, int]()
    matcher = SequenceMatcher(a=list(old_lines.values()), b=list(new_lines.values()))
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        old_block, new_block = old_numbers[old_start:old_end], new_numbers[new_start:new_end]
        if len(old_block) == len(new_block):
            mapping.update(zip(old_block, new_block, strict=True))
        elif old_block and new_block and 1 in (len(old_block), len(new_block)):
            # Where a line is divided or some are joined, the first keeps its region.
            mapping[old_block[0]] = new_block[0]
    return mapping
