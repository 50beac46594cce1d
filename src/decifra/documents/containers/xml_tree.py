"""Parsing of XML into a tree without namespaces, with bounded depth and entity expansion."""

from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from decifra.errors import DecifraError

MAX_DEPTH = 100  # The readers recurse.
MAX_ENTITY_AMPLIFICATION = 2.0  # Expanded over original size. Expat applies it from 8 MiB on.


def parse_xml(content: str | bytes, name: str) -> Element:
    """Return the root of `content`. Tags and attribute names lose their namespace prefixes.

    No external entity or DTD is loaded. Error messages start with `name`.
    """
    parser, builder = expat.ParserCreate(), TreeBuilder()
    depth = 0

    def raise_error(message: str) -> NoReturn:
        raise DecifraError(f"{name}, line {parser.CurrentLineNumber}: {message}")

    def start_element(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise_error(f"XML elements are nested more than {MAX_DEPTH} deep")
        local_attributes = {key.rpartition(":")[2]: value for key, value in attributes.items()}
        builder.start(tag.rpartition(":")[2], local_attributes)

    def end_element(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def reject_entity(entity: str | None, *_details: object) -> NoReturn:
        raise_error(f"the XML entity {entity!r} is defined in another file, which is not read")

    parser.buffer_text = True
    parser.specified_attributes = True  # A DTD's default would be copied to every element.
    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler = builder.data
    parser.SkippedEntityHandler = parser.ExternalEntityRefHandler = reject_entity
    parser.SetBillionLaughsAttackProtectionMaximumAmplification(MAX_ENTITY_AMPLIFICATION)
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        raise_error(f"not well-formed XML: {expat.ErrorString(error.code)}")
    except (LookupError, ValueError) as error:  # It declares an encoding that Expat cannot use.
        raise_error(f"not well-formed XML: {error}")
    return builder.close()
