"""Measure how many true codes of an undelimited digit stream the rule search recovers.

python -m benchmarks.streams DATA_DIRECTORY [--streams N] [--seed N] [--split train|test]
    [--families NAME...] [--letters N...]
"""

import argparse
import math
import random
import re
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from benchmarks.common import print_table, read_truth
from decifra.ciphers.substitution.encryption.digit_streams import (
    STREAM_FAMILIES,
    StreamFamily,
    StreamToken,
    add_transcription_errors,
    encrypt_stream,
)
from decifra.documents import Ciphertext, Separator, parse_document, read_document, split_symbols
from decifra.documents.segmentation import find_best_segmentation, list_segmentations
from decifra.keys import read_key
from decifra.models.corpus import read_corpus
from decifra.text.normalization import get_base_letter, normalize_text

LANGUAGES = ("it", "es", "fr", "la", "de", "en")
LETTER_COUNTS = (200, 400, 1000)
MAX_KEY_CODE_LENGTH = 4

type Span = tuple[int, int]  # the start and end of a code, in written symbols


class KeyedCase(NamedTuple):
    """DECODE records that have no solved segmentation, but have a key."""

    records: tuple[str, ...]
    key_record: str
    unlisted_pattern: str  # matches the nulls and code words that the key's table lacks


KEYED_CASES = (
    KeyedCase(("r77",), "r80", "[26]"),
    KeyedCase(("r190",), "r191", "9"),
    KeyedCase(("r191",), "r191", "9"),
    KeyedCase(("r190", "r191"), "r191", "9"),
    KeyedCase(("r198",), "r25", "6|2[^6]{3}"),
    KeyedCase(("r199",), "r25", "6|2[^6]{3}"),
    KeyedCase(("r198", "r199"), "r25", "6|2[^6]{3}"),
)
UNSOLVED_RECORDS = ("r55", "r72", "r83", "r92", "r1044")


class Score(NamedTuple):
    """The result for one stream. Recall is the fraction of true codes that are recovered."""

    first_recall: float
    best_recall: float
    candidate_count: int
    cpu_seconds: float
    first_rule: str


def compute_spans(lengths: Sequence[int]) -> list[Span]:
    """Return the spans of consecutive codes of `lengths`."""
    return list(pairwise(accumulate(lengths, initial=0)))


def locate_codes(codes: Sequence[str], texts: Sequence[Ciphertext]) -> set[Span]:
    """Return the spans of `codes`, as written, among the written symbols of `texts`."""
    symbol_lengths = (len(token.symbol) for text in texts for token in text.tokens)
    indices = {offset: index for index, offset in enumerate(accumulate(symbol_lengths, initial=0))}
    return {(indices[start], indices[end]) for start, end in compute_spans(list(map(len, codes)))}


def score_search(texts: Sequence[Ciphertext], true_spans: set[Span]) -> Score:
    """Run the rule search on the written symbols `texts`, and score it against `true_spans`."""
    start_time = time.process_time()
    segmentations = list_segmentations(texts).search_rules()
    cpu_seconds = time.process_time() - start_time
    recalls = []
    for segmentation in segmentations:
        codes = [token.symbol for text in segmentation for token in text.tokens]
        recalls.append(len(true_spans & locate_codes(codes, texts)) / max(1, len(true_spans)))
    first_rule = str(segmentations[0][0].boundary)
    return Score(recalls[0], max(recalls), len(recalls), cpu_seconds, first_rule)


def read_words(data_directory: Path, split: str) -> list[list[str]]:
    """Return the words of the first documents of each of `LANGUAGES`."""
    word_lists = []
    for language in LANGUAGES:
        corpus = read_corpus(data_directory / "corpora" / language / f"{split}.jsonl.xz")
        text = normalize_text(" ".join(item.text[:8000] for item in islice(corpus, 30)), language)
        word_lists.append(re.findall("[a-z]+", "".join(map(get_base_letter, text))))
    return word_lists


def make_units(
    words: list[str], letter_count: int, family: StreamFamily, rng: random.Random
) -> list[str]:
    """Return about `letter_count` letters of `words`, with syllables, code words and spaces."""
    start = rng.randrange(len(words) - letter_count)
    passage = words[start : start + letter_count * 10 // 46]  # a word has about 4.6 letters
    is_letters_only = family in STREAM_FAMILIES[:4] and rng.random() < 0.6
    code_word_rate = 0.0 if is_letters_only else rng.uniform(0.1, 0.4)
    code_words = {
        word for word in sorted(set(passage)) if len(word) > 2 and rng.random() < code_word_rate
    }
    bigram_counts = Counter(first + second for word in passage for first, second in pairwise(word))
    syllable_count = 0 if is_letters_only else rng.choice((0, 8, 20))
    syllables = [bigram for bigram, _ in bigram_counts.most_common(syllable_count)]
    unit_pattern = re.compile("|".join([*syllables, "."]))
    word_space = [" "] if rng.random() < 0.5 else []
    units = []
    for word in passage:
        units += ([word] if word in code_words else unit_pattern.findall(word)) + word_space
    return units


def transcribe_stream(stream_tokens: list[StreamToken], rng: random.Random) -> Ciphertext:
    """Return the symbols of a DECODE transcription, whose line ends and gaps may split codes."""
    keeps_codes_whole, gap_rate = rng.random() < 0.4, rng.choice((0, 0, 0.05))
    lines = ["#CIPHERTEXT", ""]
    for code, _ in stream_tokens:
        for offset, symbol in enumerate(code):
            if offset == 0 or not keeps_codes_whole:
                if len(lines[-1]) > rng.randint(90, 120):
                    lines.append("")
                lines[-1] += " " * (rng.random() < gap_rate)
            lines[-1] += symbol.strip("<>").capitalize() + " "
    return split_symbols(parse_document("\n".join(lines)))


def generate_stream(
    word_lists: list[list[str]], family: StreamFamily, letter_count: int, rng: random.Random
) -> tuple[Ciphertext, set[Span]]:
    """Return a stream's written symbols, and the spans of its uncorrupted codes."""
    units = make_units(rng.choice(word_lists), letter_count, family, rng)
    stream_tokens = encrypt_stream(units, family, rng, rng.choice((1, 1.5, 2, 3)))
    stream_tokens = add_transcription_errors(stream_tokens, rng.choice((0, 0.004, 0.015)), rng)
    text = transcribe_stream(stream_tokens, rng)
    spans = compute_spans([len(code) for code, _ in stream_tokens])
    assert len(text.tokens) == spans[-1][1]
    pairs = zip(spans, stream_tokens, strict=True)
    return text, {span for span, (_, value) in pairs if value is not None}


def format_generated_row(name: str, scores_by_length: dict[int, list[Score]]) -> list[object]:
    """Return the mean recalls for each length, then the mean candidate count and CPU time."""
    recalls = [
        f"{mean(score.first_recall for score in scores):.3f} / "
        f"{mean(score.best_recall for score in scores):.3f}"
        for scores in scores_by_length.values()
    ]
    all_scores = [score for scores in scores_by_length.values() for score in scores]
    candidate_count = mean(score.candidate_count for score in all_scores)
    cpu_seconds = mean(score.cpu_seconds for score in all_scores)
    return [name, *recalls, f"{candidate_count:.1f}", f"{cpu_seconds:.2f}"]


def iter_generated_rows(options: argparse.Namespace) -> Iterator[list[object]]:
    """Yield a table row for each family, and one for all of them."""
    word_lists = read_words(options.data, options.split)
    all_scores: dict[int, list[Score]] = {letter_count: [] for letter_count in options.letters}
    for family in options.families:
        scores: dict[int, list[Score]] = {letter_count: [] for letter_count in options.letters}
        for letter_count in options.letters:
            for index in range(options.streams):
                rng = random.Random(f"{options.seed} {family} {letter_count} {index}")
                text, true_spans = generate_stream(word_lists, family, letter_count, rng)
                scores[letter_count].append(score_search([text], true_spans))
            all_scores[letter_count] += scores[letter_count]
        yield format_generated_row(family, scores)
    yield format_generated_row("all", all_scores)


def segment_by_key(
    texts: Sequence[Ciphertext], codes: set[str], unlisted_pattern: str
) -> set[Span]:
    """Return the key's codes in the segmentation that leaves the fewest digits outside the key."""
    tokens = [token for text in texts for token in text.tokens]
    digits = "".join(token.code[0] for token in tokens)

    def get_code_cost(start: int, end: int) -> float:
        code = digits[start:end]
        crosses_break = any(token.separator is Separator.BREAK for token in tokens[start + 1 : end])
        if (code in codes or re.fullmatch(unlisted_pattern, code)) and not crosses_break:
            return 0
        return 1 if len(code) == 1 else math.inf

    spans = compute_spans(find_best_segmentation(len(digits), MAX_KEY_CODE_LENGTH, get_code_cost))
    return {span for span in spans if get_code_cost(*span) == 0}


def iter_real_cases(data_directory: Path) -> Iterator[tuple[str, list[Ciphertext], set[Span]]]:
    """Yield the name, written symbols and true spans of each real stream that the data has."""

    def find_record(directory: str, record: str) -> Path | None:
        return next(data_directory.glob(f"ciphers/{directory}/{record}-*"), None)

    for path in sorted(data_directory.glob("ciphers/solved/*/segmented.txt")):
        texts = [split_symbols(read_document(path.with_name("cipher.txt")))]
        codes = [code for code, _ in read_truth(path.parent)]
        yield path.parent.name, texts, locate_codes(codes, texts)
    for records, key_record, unlisted_pattern in KEYED_CASES:
        paths = [find_record("transcriptions", record) for record in records]
        if all(paths) and (key_path := find_record("keys", key_record)):
            texts = [split_symbols(read_document(path)) for path in paths]
            pairs = {code for code in read_key(key_path).values if len(code) == 2}
            yield " + ".join(records), texts, segment_by_key(texts, pairs, unlisted_pattern)
    for record in UNSOLVED_RECORDS:
        if record_path := find_record("transcriptions", record):
            yield record, [split_symbols(read_document(record_path))], set()


def iter_real_rows(data_directory: Path) -> Iterator[list[object]]:
    """Yield a table row for each real stream."""
    for name, texts, true_spans in iter_real_cases(data_directory):
        score = score_search(texts, true_spans)
        yield [
            name,
            sum(len(text.tokens) for text in texts),
            f"{score.first_recall:.3f} / {score.best_recall:.3f}" if true_spans else "",
            score.candidate_count,
            f"{score.cpu_seconds:.2f}",
            score.first_rule,
        ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--streams", type=int, default=10, help="for each family and length")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--split", choices=("train", "test"), default="train")
    parser.add_argument("--families", nargs="+", choices=STREAM_FAMILIES, default=STREAM_FAMILIES)
    parser.add_argument("--letters", nargs="+", type=int, default=LETTER_COUNTS)
    options = parser.parse_args(arguments)
    list_segmentations([parse_document("1234" * 20)]).search_rules()  # loads the kernels
    print("Recall of true codes: by the first segmentation / by the best one returned.")
    if options.streams:
        length_headings = (f"{letter_count:,} letters" for letter_count in options.letters)
        header = ["Family", *length_headings, "Candidates", "CPU s"]
        print_table(header, iter_generated_rows(options))
    header = ["Stream", "Symbols", "Recall", "Candidates", "CPU s", "First rule"]
    print_table(header, iter_real_rows(options.data))


if __name__ == "__main__":
    main()
