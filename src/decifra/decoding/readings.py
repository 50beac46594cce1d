"""The layout of a reading as plain text: marks of doubt, and words joined across lines."""

from collections.abc import Iterator, Sequence

from decifra.documents import Separator, Token

DOUBT_MARK = "\N{COMBINING DOT BELOW}"  # The editors' sign for an uncertain letter.
# Characters. A longer run without a space has no word division, so it keeps its line breaks.
MAX_WORD_LENGTH = 40


def mark_doubtful_letters(text: str) -> str:
    """Return `text` with a dot below each letter and digit."""
    return "".join(character + DOUBT_MARK * character.isalnum() for character in text)


def join_words_across_lines(tokens: Sequence[Token], texts: Sequence[str]) -> list[str]:
    """Return `texts` with each word that a line break divides moved to the line where it starts.

    `texts` has an item for each of `tokens`, with a space before each word.
    """
    joined_texts = list(texts)
    for indices in _iter_words(tokens, texts):
        if tokens[indices[0]].line == tokens[indices[-1]].line:
            continue
        beginning = texts[indices[0]].rpartition(" ")[2]
        endings = [texts[index].partition(" ")[0] for index in indices[1:]]
        word = "".join([beginning, *endings]).replace(DOUBT_MARK, "")
        if len(word) <= MAX_WORD_LENGTH and word.strip("?"):
            joined_texts[indices[0]] += "".join(endings)
            for index, ending in zip(indices[1:], endings, strict=True):
                joined_texts[index] = joined_texts[index].removeprefix(ending)
    return joined_texts


def _iter_words(tokens: Sequence[Token], texts: Sequence[str]) -> Iterator[list[int]]:
    """Yield the indices of the tokens that have characters in each word."""
    indices: list[int] = []
    for index, (token, text) in enumerate(zip(tokens, texts, strict=True)):
        if indices and (token.separator is Separator.BREAK or text.startswith(" ")):
            yield indices
            indices = []
        if indices and " " in text:  # A value of several words ends one word and starts another.
            yield [*indices, index]
            indices = []
        if text and not text.endswith(" "):
            indices.append(index)
    if indices:
        yield indices
