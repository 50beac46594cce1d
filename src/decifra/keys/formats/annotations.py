"""The comment lines that carry the entries' annotations in the formats that have no columns.

DECODE, CTTS and keybridge all skip a line that starts with `#<`. Each line names its entry, because
CTTS moves such lines to the top of the file: `#<COLUMNS> ["12", "a", {"source": "f. 3"}]`.
"""

import json
import re
from collections import defaultdict

from decifra.documents.containers.json_text import parse_json
from decifra.keys.formats.builder import KeyBuilder, NumberedLines
from decifra.keys.key import Annotations, Key

LINE_PREFIX = "#<COLUMNS> "
_UNSTABLE_CHARACTER = re.compile("[\x85\xa0\u2028\u2029]")  # The line splitter changes these.


def format_annotation_lines(key: Key) -> str:
    """Return a comment line for each entry of `key` that has annotations."""
    lines = (
        f"{LINE_PREFIX}{json.dumps([code, value, dict(annotations)], ensure_ascii=False)}\n"
        for code, value, _, annotations in key.entries
        if annotations
    )
    return _UNSTABLE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", "".join(lines))


def partition_lines(lines: NumberedLines) -> tuple[NumberedLines, NumberedLines]:
    """Return the `lines` that are not annotation comments, and those that are."""
    return (
        [item for item in lines if not item[1].startswith(LINE_PREFIX)],
        [item for item in lines if item[1].startswith(LINE_PREFIX)],
    )


def attach_annotations(builder: KeyBuilder, lines: NumberedLines) -> None:
    """Add the annotations in `lines` to the entries of `builder`, and warn of any without one."""
    if not lines:
        return
    pairs = {(entry.code, entry.value) for entry in builder.entries}
    annotations_by_pair: defaultdict[tuple[str, str], list[Annotations]] = defaultdict(list)
    for line_number, line in lines:
        match parse_json(line.removeprefix(LINE_PREFIX), f"{builder.name}, comment {line_number}"):
            case [str(code), str(value), dict(texts)] if (code, value) in pairs:
                annotations = tuple((heading, str(text)) for heading, text in texts.items())
                annotations_by_pair[code, value].append(annotations)
            case _:
                builder.add_warning(line_number, "skipped: these columns belong to no entry")
    builder.entries = [
        entry._replace(annotations=annotations)
        for entry in dict.fromkeys(builder.entries)
        for annotations in annotations_by_pair.get((entry.code, entry.value), [entry.annotations])
    ]
