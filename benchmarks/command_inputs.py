"""The input files of the jobs in `command_jobs`, from a held-out German text of the 1700s."""

import re
from itertools import batched
from math import ceil
from pathlib import Path

lazy import docx

import decifra
lazy from decifra.cli.key_output import write_key_file
lazy from decifra.models.corpus import read_corpus

CHARACTERS_PER_PAGE = 900  # about 750 tokens
SKIPPED_PAGE_COUNT = 10  # at the start of the source text, which may be front matter
LETTER_COUNT = 3  # of a bundle; a nomenclator, too, is this many times as long as other ciphers
HINTS = {"language": "de", "year": 1750}
FAMILY_KEYWORDS = {"vigenere": "hafen", "columnar": "schiffbau", "playfair": "hafen"}


def write_inputs(data: Path, page_counts: list[int]) -> None:
    """Write a directory of inputs for each of `page_counts`, named by that count."""
    start = SKIPPED_PAGE_COUNT * CHARACTERS_PER_PAGE
    min_length = start + LETTER_COUNT * max(page_counts) * CHARACTERS_PER_PAGE
    source_text = next(
        document.text
        for document in read_corpus(data / "corpora" / "de" / "test.jsonl.xz")
        if 1700 <= (document.year or 0) < 1800 and len(document.text) > min_length
    )
    for page_count in page_counts:
        directory, length = Path(str(page_count)), page_count * CHARACTERS_PER_PAGE
        (directory / "keys").mkdir(parents=True)
        long_text = source_text[start : start + LETTER_COUNT * length]
        contents = _create_letter(long_text[:length], directory)
        contents |= _create_bundle(long_text, directory)
        for file_name, content in contents.items():
            (directory / file_name).write_text(content, "utf-8")


def _create_letter(text: str, directory: Path) -> dict[str, str]:
    """Write the keys and the Word file of one letter, and return its other files by name.

    Every fourth line of `mixed.txt` and `tagged.txt` is cleartext.
    """
    encryption = decifra.encrypt(text, homophones="uneven", language="de", seed=0)
    write_key_file(encryption.key, directory / "keys" / "key.txt")
    words = [word for word in text.split() if word.isalpha()]
    mixed_lines, tagged_lines, word_document = [], [], docx.Document()
    for index, line in enumerate(encryption.cipher.splitlines()):
        cleartext = "" if index % 4 else " ".join(words[2 * index : 2 * index + 8])
        mixed_lines.append(cleartext or line)
        tagged_lines.append(f"<CLEARTEXT DE {cleartext}>" if cleartext else line)
        word_document.add_paragraph(line)
    word_document.save(directory / "cipher.docx")
    code = encryption.symbols[0]
    contents = {
        "text.txt": text,
        "cipher.txt": encryption.cipher,
        "mixed.txt": "\n".join(mixed_lines),
        "tagged.txt": "\n".join(tagged_lines),
        "edited.txt": re.sub(r"[][{}<>\\]", "", text),
        "misread.txt": encryption.cipher.replace(code, "777"),
        "rules.txt": f"777={code}",
    }
    for family, keyword in FAMILY_KEYWORDS.items():
        contents[f"{family}.txt"] = decifra.encrypt(text, family=family, keyword=keyword).cipher
        contents[f"{family}-key.txt"] = f"#FAMILY: {family}\n#KEYWORD: {keyword}\n"
    return contents


def _create_bundle(text: str, directory: Path) -> dict[str, str]:
    """Write the key of a nomenclator, and return `text` in it by name: whole, and as letters."""
    encryption = decifra.encrypt(text, profile="table", layout="alphabetical", seed=0, **HINTS)
    write_key_file(encryption.key, directory / "nomenclator-key.txt")
    contents = {"nomenclator.txt": encryption.cipher}
    tokens = list(zip(encryption.symbols, encryption.values, strict=True))
    for index, letter in enumerate(batched(tokens, ceil(len(tokens) / LETTER_COUNT), strict=False)):
        symbols, values = zip(*letter, strict=True)
        contents[f"letter-{index}.txt"] = " ".join(symbols)
        contents[f"letter-{index}-plain.txt"] = "".join(values)
    return contents
