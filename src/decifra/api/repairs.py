"""`repair`: correct a transcription's codes by rule, without changing its source."""

from collections.abc import Iterable
from dataclasses import replace

from decifra.api.sources import Source, get_source_name, load_document
from decifra.documents import Document
from decifra.documents.repair_rules import parse_repair_rules
from decifra.errors import convert_to_list


def repair(source: Source, rules: str | Iterable[str], *, encoding: str | None = None) -> Document:
    """Return the document of `source` with `rules` attached. Its text is unchanged.

    Every function that segments the document applies them. docs/bundles.md gives their syntax.
    """
    document = load_document(source, encoding)
    new_rules: list[str] = convert_to_list(rules, "rules")
    all_rules = [*map(str, document.repairs), *new_rules]
    return replace(document, name=get_source_name(source), repairs=parse_repair_rules(all_rules))
