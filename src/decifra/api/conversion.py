"""Convert ciphers, keys and models to and from the file formats of other tools."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

from decifra import documents
from decifra.atomic_write import write_atomically
from decifra.documents.repair_rules import RepairRule, parse_repair_rules
from decifra.errors import DecifraError
from decifra.files import check_output_paths, read_bytes
from decifra.keys import KEY_FORMATS, format_key, read_key

# The models package imports NumPy, which the conversion of ciphers and keys does not need.
lazy from decifra.models.counts import STORED_ORDER
lazy from decifra.models.formats import azdecrypt, cryptool
lazy from decifra.models.formats.external_model import ExternalModelFile
lazy from decifra.models.registry import find_model
lazy from decifra.models.storage import MODEL_SUFFIX, serialize_bare_model

CIPHER_FORMATS = ("plain", "azdecrypt", "prepared")
MODEL_FORMATS = ("cryptool-ngrams", "azdecrypt-ngrams", "model")
FORMATS = (*CIPHER_FORMATS, *KEY_FORMATS, *MODEL_FORMATS, "words")
_TARGETS_BY_SOURCE_FORMAT = {"azdecrypt": CIPHER_FORMATS, "ctts": KEY_FORMATS}
_MAX_TITLE_LENGTH = 60  # characters of a cipher's title in a file name


@dataclass(frozen=True)
class Conversion:
    """The result of `convert`. `written` has the paths of the files that it wrote."""

    file: str
    format: str
    contents: dict[str, bytes] = field(repr=False)  # by the default name of each file
    warnings: list[str] = field(default_factory=list)
    written: list[str] = field(default_factory=list)

    @property
    def text(self) -> str | None:
        """The content if the result is one text file, or else None."""
        if self.format in MODEL_FORMATS or len(self.contents) > 1:
            return None
        return next(iter(self.contents.values())).decode("utf-8-sig")

    def to_json(self) -> dict[str, Any]:
        text = None if self.written else self.text
        return {"file": self.file, "format": self.format, "written": self.written, "text": text}


class _ConversionPlan(NamedTuple):
    """The names of the output files, which are checked before the slow `serialize` is called."""

    file_names: Sequence[str]
    serialize: Callable[[], Sequence[bytes]]  # returns the content of each of `file_names`
    warnings: Sequence[str] = ()
    extra_input_paths: Sequence[Path] = ()


def convert(
    source: str | PathLike[str],
    to: str,
    *,
    output: str | PathLike[str] | None = None,
    source_format: str | None = None,
    boundary: str | None = None,
    repairs: str | Iterable[str] = (),
    year: int | None = None,
    order: int | None = None,
    spaces: bool = False,
    overwrite: bool = False,
    encoding: str | None = None,
) -> Conversion:
    """Convert `source`, a file or the name of a model, to the format `to`, one of `FORMATS`.

    `output` is a file, or a directory for files under their default names. Without it nothing is
    written, and without `overwrite` nothing is replaced. `source_format` is `azdecrypt` or `ctts`,
    whose files cannot be detected from their content. `boundary` segments a cipher, and the rules
    `repairs` correct its codes. `year`, `order` and `spaces` select the period, the n-gram order
    and the word space of a model.
    """
    if not isinstance(source, str | PathLike):
        raise DecifraError(f"source must be one path or model name, got {source!r}")
    source_name, target_format = fspath(source), str(to).strip().lower()
    source_format = str(source_format or "").strip().lower()
    if target_format not in FORMATS:
        raise DecifraError(f"unknown format {target_format!r}: use {', '.join(FORMATS)}")
    if source_format and target_format not in _TARGETS_BY_SOURCE_FORMAT.get(source_format, ()):
        raise DecifraError(
            "the source format must be azdecrypt, for a cipher, or ctts, for a key; "
            f"got {source_format!r} for the target format {target_format!r}"
        )

    rules = parse_repair_rules(repairs)
    if rules and target_format not in ("plain", "azdecrypt"):
        raise DecifraError(
            f"repair rules apply to the target formats plain and azdecrypt, got {target_format!r}"
        )

    path = Path(source_name)
    if target_format in CIPHER_FORMATS:
        plan = _plan_cipher_conversion(
            path, target_format, bool(source_format), boundary, rules, encoding
        )
    elif target_format in KEY_FORMATS:
        plan = _plan_key_conversion(path, target_format, source_format or None, encoding)
    elif target_format in MODEL_FORMATS:
        plan = _plan_model_conversion(source_name, target_format, year, order, spaces)
    else:
        word_list = "\n".join([*cryptool.read_dictionary(path)[1], ""])
        plan = _ConversionPlan([f"{path.stem}.txt"], lambda: [word_list.encode()])

    output_paths = [] if output is None else _prepare_output_paths(Path(output), plan.file_names)
    check_output_paths(output_paths, [path, *plan.extra_input_paths], overwrite=overwrite)
    contents = dict(zip(plan.file_names, plan.serialize(), strict=True))
    for output_path, content in zip(output_paths, contents.values(), strict=False):
        write_atomically(output_path, content)
    written = list(map(str, output_paths))
    return Conversion(source_name, target_format, contents, list(plan.warnings), written)


def _plan_cipher_conversion(
    path: Path,
    target_format: str,
    is_azdecrypt: bool,
    boundary: str | None,
    rules: tuple[RepairRule, ...],
    encoding: str | None,
) -> _ConversionPlan:
    if is_azdecrypt:  # each byte is a symbol
        source_documents = documents.parse_azdecrypt(read_bytes(path).decode("latin-1"), str(path))
    else:
        source_documents = [documents.read_document(path, encoding=encoding)]
    contents: dict[str, bytes] = {}
    warnings: list[str] = []
    for number, document in enumerate(source_documents, 1):
        stem = path.stem
        if len(source_documents) > 1:
            title = "" if document.name == str(path) else re.sub(r"\W+", "-", document.name)
            stem = f"{stem}-{number}-{title[:_MAX_TITLE_LENGTH]}".rstrip("-")
        if target_format == "prepared":
            text = documents.format_prepared(document)
            warnings += map(str, document.warnings)
        else:
            ciphertext = documents.cut(
                replace(document, repairs=rules), None if is_azdecrypt else boundary
            )
            if target_format == "plain":
                text = documents.format_plain(ciphertext)
            else:
                text = documents.format_azdecrypt(ciphertext)
            warnings += map(str, ciphertext.warnings)
        contents[f"{stem}-{target_format}.txt"] = text.encode()
        for header in document.headers if is_azdecrypt else ():
            contents[f"{stem}-solution.txt"] = f"{header.value}\n".encode()
    return _ConversionPlan(list(contents), lambda: list(contents.values()), warnings)


def _plan_key_conversion(
    path: Path, target_format: str, source_format: str | None, encoding: str | None
) -> _ConversionPlan:
    key = read_key(path, source_format, encoding=encoding)
    if target_format in ("csv", "tsv"):
        file_name, output_encoding = (
            f"{path.stem}.{target_format}",
            "utf-8-sig",
        )  # Excel needs the BOM
    else:
        file_name, output_encoding = f"{path.stem}-{target_format}.txt", "utf-8"
    content = format_key(key, target_format).encode(output_encoding)
    return _ConversionPlan([file_name], lambda: [content], list(map(str, key.warnings)))


def _plan_model_conversion(
    model_name: str, target_format: str, year: int | None, order: int | None, spaced: bool
) -> _ConversionPlan:
    min_order = 2 if target_format == "azdecrypt-ngrams" else 1
    if order is not None and not (isinstance(order, int) and min_order <= order <= STORED_ORDER):
        raise DecifraError(f"order must be from {min_order} to {STORED_ORDER}, got {order!r}")
    model = find_model(None, year, model_name)
    file = model.file
    input_paths = [file.path, *(azdecrypt.find_model_files(file.path) or ())]
    if target_format != "model":
        tool = azdecrypt if target_format == "azdecrypt-ngrams" else cryptool
        export_order = order or model.order or STORED_ORDER
        return _ConversionPlan(
            tool.get_file_names(model, export_order, spaced),
            lambda: tool.serialize_ngrams(model, export_order, spaced),
            extra_input_paths=input_paths,
        )
    if not isinstance(file, ExternalModelFile):
        raise DecifraError(f"{model_name}: it is a decifra model already")
    ngrams = file.ngrams
    counts = {file.periods[0]: ngrams.table}
    return _ConversionPlan(
        [model.name + MODEL_SUFFIX],
        lambda: [
            serialize_bare_model(file.language, file.alphabet, counts, ngrams.order, ngrams.spaced)
        ],
        extra_input_paths=input_paths,
    )


def _prepare_output_paths(output: Path, file_names: Sequence[str]) -> list[Path]:
    """Return the path for each of `file_names`, and create their directory if it is missing.

    `output` is a directory if it exists as one, or if it has no suffix.
    """
    if output.is_dir() or not output.suffix:
        paths = [output / file_name for file_name in file_names]
    elif len(file_names) == 1:
        paths = [output]
    else:
        raise DecifraError(
            f"{output}: the result is {len(file_names)} files, so the output must be a directory"
        )
    directory = paths[0].parent
    try:
        directory.mkdir(exist_ok=True)
    except OSError as error:
        raise DecifraError(f"{directory}: cannot be created ({error.strerror})") from None
    return paths
