"""The position of a transcription's line on its page image."""

from typing import NamedTuple

type Points = tuple[tuple[float, float], ...]  # x and y, from the image's top left corner


class LineRegion(NamedTuple):
    """The coordinates that a PAGE XML or ALTO file gives for one line."""

    line: int  # the `number` of the document's `Line`
    page: int  # from 1
    image: str | None  # the file name of the page image
    page_size: tuple[float, float] | None  # width and height
    unit: str  # `pixel`, or ALTO's `mm10` or `inch1200`
    polygon: Points  # the outline; empty if the file has none
    baseline: Points = ()
