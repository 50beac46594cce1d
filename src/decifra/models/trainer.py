"""Training of a user's model from texts, frequency lists, dictionaries or n-gram files."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from decifra.documents.containers.dispatch import read_plaintext_blocks
from decifra.errors import DecifraError
from decifra.files import MAX_FILE_BYTES, decode_text, open_for_reading
from decifra.models.bare_ngrams import BareNgrams, RawNgrams
from decifra.models.corpus import CorpusText, build_model, read_corpus
from decifra.models.counts import merge_counts
from decifra.models.formats import cryptool, histcorp, irstlm
from decifra.models.formats.external_model import read_external_ngrams
from decifra.models.periods import YearSizes, choose_user_periods, find_nearest_period
from decifra.models.storage import Period, serialize_bare_model
from decifra.text.alphabet import Alphabet

_MAX_UNCOMPRESSED_BYTES = 4_000_000_000  # of all the text files in one zip archive
_MAX_BOM_BYTES = 3  # a member of this size or less is treated as empty


class _NgramSource(NamedTuple):
    ngrams: RawNgrams
    year: int | None
    name: str  # for error messages


type _Source = CorpusText | _NgramSource


def train_model(paths: Sequence[Path], language: str, encoding: str | None = None) -> bytes:
    """Return the bytes of a model file, with a period for each century that has enough text."""
    sources = _read_sources(paths, encoding)
    first = next(sources, CorpusText(""))
    if isinstance(first, _NgramSource):
        return _build_bare_model(list(_require_same_type(first, sources)), language)
    return build_model(_require_same_type(first, sources), language, choose_user_periods)


def _require_same_type[Source: (CorpusText, _NgramSource)](
    first: Source, others: Iterable[_Source]
) -> Iterator[Source]:
    """Yield `first` and `others`, and raise `DecifraError` at a source of another type."""
    yield first
    for source in others:
        if not isinstance(source, type(first)):
            name = next(item.name for item in (first, source) if isinstance(item, _NgramSource))
            raise DecifraError(
                f"{name}: character n-grams cannot be added to texts or word lists; "
                "train from one kind"
            )
        yield source


def _build_bare_model(sources: list[_NgramSource], language: str) -> bytes:
    """Merge the `sources` of the highest order. Those of lower orders add no information."""
    max_order = max(source.ngrams.order for source in sources)
    sources = [source for source in sources if source.ngrams.order == max_order]
    sizes: YearSizes = Counter()
    letter_counts: Counter[str] = Counter()
    for source in sources:
        sizes[source.year] += int(source.ngrams.counts.sum())
        letter_counts.update(source.ngrams.count_letters(language))
    alphabet, periods = Alphabet.from_counts(language, letter_counts), choose_user_periods(sizes)

    ngrams_by_period: dict[Period, list[BareNgrams]] = {period: [] for period in periods}
    names_by_spacing: dict[bool, str] = {}
    for source in sources:
        encoded = source.ngrams.encode_ngrams(alphabet, language, source.name)
        ngrams_by_period[find_nearest_period(periods, source.year)].append(encoded)
        names_by_spacing[encoded.spaced] = source.name
    if len(names_by_spacing) > 1:
        raise DecifraError(
            f"the n-grams of {names_by_spacing[True]} include the word space, and those of "
            f"{names_by_spacing[False]} do not; train from one kind"
        )
    tables = {}
    for period, period_ngrams in ngrams_by_period.items():
        if period_ngrams:
            table = merge_counts([ngrams.table for ngrams in period_ngrams])
            tables[replace(period, letters=int(table.counts.sum()))] = table
    return serialize_bare_model(language, alphabet, tables, encoded.order, encoded.spaced)


def _read_sources(paths: Iterable[Path], encoding: str | None) -> Iterator[_Source]:
    for path in paths:
        if ".jsonl" in map(str.lower, path.suffixes):
            yield from read_corpus(path)
        elif path.suffix.lower() == ".zip":
            yield from _read_archive(path, encoding)
        elif cryptool.has_signature(path, cryptool.DICTIONARY_SIGNATURE):
            word_counts = dict.fromkeys(cryptool.read_dictionary(path)[1], 1)
            yield from map(CorpusText, histcorp.generate_text(word_counts))
        elif external := read_external_ngrams(path):
            yield _NgramSource(external[1], None, str(path))
        else:
            yield from _parse_text_file(read_plaintext_blocks(path, encoding), path.name, str(path))


def _parse_text_file(blocks: Iterator[str], file_name: str, source_name: str) -> Iterator[_Source]:
    """Yield the content of running text or a frequency list. `file_name` may give its year."""
    header_lines, first_block = histcorp.split_header(next(blocks))
    year = histcorp.find_year(header_lines, file_name)
    blocks = irstlm.skip_header(first_block, blocks)
    first_block = next(blocks, "")
    blocks = chain([first_block], blocks)
    if not histcorp.is_frequency_list(first_block):
        yield from (CorpusText(block, year) for block in blocks)
    elif not (counts := histcorp.parse_frequencies(blocks)):
        raise DecifraError(f"{source_name}: every count in the frequency list is zero")
    elif ngrams := histcorp.parse_character_ngrams(counts, source_name):
        yield _NgramSource(ngrams, year, source_name)
    else:
        yield from (CorpusText(text, year) for text in histcorp.generate_text(counts))


def _read_archive(path: Path, encoding: str | None) -> Iterator[_Source]:
    """Yield the content of the `.txt` members: only those in `txt` directories, if any are."""
    try:
        with open_for_reading(path) as file, zipfile.ZipFile(file) as archive:
            members = [
                member
                for member in archive.infolist()
                if member.filename.lower().endswith(".txt")
                and member.file_size > _MAX_BOM_BYTES
                and "__MACOSX" not in member.filename
            ]
            members = [member for member in members if "/txt/" in f"/{member.filename}"] or members
            if not members:
                raise DecifraError(f"{path}: the archive has no .txt files")
            if (size := sum(member.file_size for member in members)) > _MAX_UNCOMPRESSED_BYTES:
                raise DecifraError(
                    f"{path}: the .txt files have {size:,} bytes in all; "
                    f"the limit is {_MAX_UNCOMPRESSED_BYTES:,}"
                )
            for member in members:
                source_name = f"{path}: {member.filename}"
                with archive.open(member) as member_file:
                    text = decode_text(member_file.read(MAX_FILE_BYTES + 1), source_name, encoding)
                file_name = PurePosixPath(member.filename).name
                yield from _parse_text_file(iter([text]), file_name, source_name)
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError:
        raise DecifraError(f"{path}: the archive is damaged, or needs a password") from None
