"""Files that the user adds to a project. A file name is only a label, and never used as a path."""

import re
import unicodedata
from typing import Literal

from decifra.api.cleartext import set_aside
from decifra.api.decoding import load_key
from decifra.documents import Document, Notice, extract_text, parse_document, parse_file_content
from decifra.errors import DecifraError
from decifra.files import EncodingError
from decifra.keys import parse_key
from decifra.web.cleartext_tags import tag_detected_cleartext
from decifra.web.line_regions import store_regions
from decifra.web.page_images import (
    assign_next_page,
    find_named_page,
    find_text_by_file_name,
    list_named_pages,
)
from decifra.web.project import Project
from decifra.web.segmentation import segment_source
from decifra.web.state import (
    Attachment,
    ItemId,
    PageImage,
    ProjectState,
    ProjectText,
    create_unique_name,
)

# What the browser or the user takes a file for. Its content overrules `text`.
type FileRole = Literal["text", "key", "image"]

# SVG is not accepted, because it can contain scripts.
_IMAGE_TYPE_BY_SIGNATURE = {
    rb"\x89PNG\r\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"RIFF....WEBP": "image/webp",
}
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_MAX_IMPORT_WARNINGS = 10
_MAX_KEY_ROWS_PER_CODE = 4  # a table with more lists the tokens of a cipher
_MIN_KEY_ENTRIES = 2  # for a file without a `#KEY` header


def detect_image_type(data: bytes) -> str | None:
    """Return the media type of `data`, or None if it is not an image in an accepted format."""
    for signature, media_type in _IMAGE_TYPE_BY_SIGNATURE.items():
        if re.match(signature, data, re.DOTALL):
            return media_type
    return None


def add_file(
    project: Project,
    state: ProjectState,
    role: FileRole,
    file_name: str,
    data: bytes,
    text_id: ItemId | None = None,
    encoding: str | None = None,
) -> str:
    """Add `data` to `state` as an image, key, transcription or plaintext. Return the step's label.

    An image or a plaintext belongs to the text `text_id`, unless its name indicates another.
    `encoding` applies to text that is not Unicode.
    """
    if role == "image" or detect_image_type(data):
        return _add_image(project, state, file_name, data, text_id)
    if role == "key" or _is_key(data, file_name, encoding):
        return add_key(project, state, file_name, extract_text(data, file_name, "key", encoding))
    document = parse_file_content(data, file_name, encoding)
    detected_document, notices = set_aside(document)
    if _is_ordinary_language(document, detected_document, notices):
        content = extract_text(data, file_name, "plaintext", encoding)
        return _add_plaintext(project, state, file_name, content, text_id)
    tagged_source = tag_detected_cleartext(document, detected_document)
    return _add_transcription(project, state, document, tagged_source)


def add_key(project: Project, state: ProjectState, file_name: str, content: str) -> str:
    """Add the key file `content` to `state`, unless it is there. Return the step's label."""
    _require_text(state, file_name, "a key")
    load_key(parse_key(content, file_name), allows_family=True)  # validates it
    blob_hash = project.write_blob(content)
    if not any((key.name, key.blob) == (file_name, blob_hash) for key in state.keys):
        name = create_unique_name(file_name, (key.name for key in state.keys))
        state.keys.append(Attachment(name=name, blob=blob_hash))
    return f"add the key {file_name}"


def _is_key(data: bytes, file_name: str, encoding: str | None) -> bool:
    """Return whether `data` is a key. A table of codes that is ambiguous raises its error."""
    try:
        content = extract_text(data, file_name, "key", encoding)
    except EncodingError:
        raise
    except DecifraError:  # its format may hold only ciphers
        return False
    if content.lstrip().startswith("#KEY"):
        return True
    try:
        key = parse_key(content, file_name)
    except DecifraError as error:
        if file_name.lower().endswith(_TABLE_SUFFIXES) and "not a key" not in str(error):
            raise
        return False
    if file_name.lower().endswith(_TABLE_SUFFIXES) and (
        len(content.splitlines()) > _MAX_KEY_ROWS_PER_CODE * len(key.values)
    ):
        return False
    return key.has_family_header or len(key.entries) >= max(_MIN_KEY_ENTRIES, len(key.warnings))


def _is_ordinary_language(
    document: Document, detected_document: Document, notices: list[Notice]
) -> bool:
    """Return whether `set_aside`, which gave the other arguments, read it all as cleartext."""
    if not unicodedata.is_normalized("NFC", document.text):  # loose accents look like cipher
        document = parse_document(unicodedata.normalize("NFC", document.text), document.name)
        detected_document, notices = set_aside(document)
    return bool(notices) and detected_document is document


def _require_text(state: ProjectState, file_name: str, description: str) -> None:
    if not state.texts:
        raise DecifraError(f"{file_name}: this is {description}; open a transcription with it")


def _add_image(
    project: Project, state: ProjectState, file_name: str, data: bytes, text_id: ItemId | None
) -> str:
    if not detect_image_type(data):
        raise DecifraError(f"{file_name}: not a PNG, JPEG, GIF or WebP image")
    _require_text(state, file_name, "an image, and decifra does not read handwriting")
    image = PageImage(name=file_name, blob=project.write_blob(data))
    shown_text = state.get_text(text_id)
    page_names = ((text.id, list_named_pages(project, text)) for text in (shown_text, *state.texts))
    text = find_text_by_file_name(file_name, state.texts) or shown_text
    if location := find_named_page(file_name, page_names):
        image.text_id, image.page = location
    else:
        assign_next_page(image, text, state)
    state.images.append(image)
    return f"add {file_name} as page {image.page} of {state.get_text(image.text_id).name}"


def _add_plaintext(
    project: Project, state: ProjectState, file_name: str, content: str, text_id: ItemId | None
) -> str:
    _require_text(state, file_name, "ordinary language, such as a decipherment")
    text = find_text_by_file_name(file_name, state.texts) or state.get_text(text_id)
    blob_hash = project.write_blob(content)
    if text.plaintext not in (None, blob_hash):
        raise DecifraError(
            f"{file_name}: this is a plaintext, but {text.name} has one already. Show the text "
            "that it deciphers, and open the file under “Decode or align”."
        )
    text.plaintext = blob_hash
    return f"add {file_name} as the plaintext of {text.name}"


def _add_transcription(
    project: Project, state: ProjectState, document: Document, source: str
) -> str:
    """Add the imported `document`, whose text with its cleartext tagged is `source`."""
    source_warnings = set(parse_document(document.text, document.name).warnings)
    import_warnings = [str(item) for item in document.warnings if item not in source_warnings]
    text = ProjectText(
        name=create_unique_name(document.name, (text.name for text in state.texts)),
        source=project.write_blob(source),
        sheet="",
        declared_boundary=document.declared_boundary.option if document.declared_boundary else None,
        import_warnings=import_warnings[:_MAX_IMPORT_WARNINGS],
    )
    text.sheet = project.write_blob(segment_source(source, text, state))
    store_regions(project, text, document)
    state.texts.append(text)
    for image in state.images:  # an image may have been added before the text that names it
        candidates = [other for other in state.texts if other.id in (image.text_id, text.id)]
        page_names = ((other.id, list_named_pages(project, other)) for other in candidates)
        if (location := find_named_page(image.name, page_names)) and location[0] == text.id:
            image.text_id, image.page = location
    return f"add the text {text.name}"
