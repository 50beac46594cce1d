import string

import pytest

from decifra.decoding.results import Decipherment, TokenValue
from decifra.documents import cut, parse_document

CODES = {letter: str(10 + index) for index, letter in enumerate(string.ascii_lowercase + "@,0")}
KEY = {code: letter for letter, code in CODES.items()} | {CODES["@"]: None, CODES["0"]: ""}


@pytest.fixture(scope="session")
def create_result():
    """Return a function that enciphers a text, and reads it with `changes` to the key.

    In the text, `@` is a code of unknown value, `0` is a null, and a line in tags is cleartext.
    `changes` maps a character of the text to the value that its code is read as.
    """

    def create(text, **changes):
        lines, word_starts = [], []
        for line in text.splitlines():
            if line.startswith("<"):
                lines.append(line)
                continue
            lines.append(" ".join(CODES[character] for character in line.replace(" ", "")))
            word_starts += [
                line[:index].endswith(" ") for index in range(len(line)) if line[index] != " "
            ]
        ciphertext = cut(parse_document("\n".join(lines)), "space")
        key = KEY | {CODES[character]: value for character, value in changes.items()}
        tokens = [TokenValue(token.symbol, key[token.code], 0.9) for token in ciphertext.tokens]
        return Decipherment("letter", tokens, "en", ciphertext, word_starts)

    return create
