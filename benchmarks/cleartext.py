"""Benchmark `decifra detect`: `python -m benchmarks.cleartext DATA_DIRECTORY [PART...]`.

The parts are speed, real, generated, solved and peers; peers needs the `benchmark` extra.
"""

import argparse
import json
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
lazy import py3langid
lazy from lingua import IsoCode639_1, LanguageDetectorBuilder

import decifra
from benchmarks.cleartext_documents import (
    PASSAGE_COUNT,
    Passages,
    generate_documents,
    read_passages,
)
from benchmarks.common import print_table
from decifra.api.cleartext import set_aside
from decifra.cleartext.evaluation import (
    METRIC_TITLES,
    GoldDocument,
    MetricCounts,
    compute_metrics,
    label_words,
)
from decifra.cleartext.methods import DEFAULT_METHOD, METHOD_NAMES, run_method
from decifra.cleartext.sequence_tagger import find_cleartext
from decifra.cleartext.spans import CleartextSpan, TaggerOutput, count_overlap
from decifra.documents import cut
from decifra.text.languages import LANGUAGES

FORMS = ("typed", "joined")  # with the transcriber's spaces within codes, and without
CONFIDENCE_BIN_EDGES = (0.7, 0.9, 0.99)
# `--scale` multiplies these sizes.
GENERATED_DOCUMENT_COUNT = 1120
PHRASE_COUNT = 200  # of five words, in each language
DIGIT_LINE_COUNT = 20_000
SPEED_DOCUMENT_COUNT = 700

type LanguageIdentifier = Callable[[str], str | None]
type Result = tuple[GoldDocument, TaggerOutput]


def scale_count(count: int, scale: float) -> int:
    """Return `count` times `scale`, rounded, and at least 1."""
    return max(1, round(count * scale))


def read_test_passages(data_directory: Path, scale: float) -> Passages:
    return read_passages(data_directory, "test", scale_count(PASSAGE_COUNT, scale))


def read_real_documents(data_directory: Path, form: str) -> list[GoldDocument]:
    """Return the real transcriptions in `form`, one of `FORMS`."""
    path = data_directory / "benchmarks" / "cleartext-real.jsonl"
    return [
        GoldDocument(
            record["file"],
            [line["text"] for line in record["lines"]],
            [[CleartextSpan(*span) for span in line["spans"]] for line in record["lines"]],
        )
        for record in map(json.loads, path.read_text("utf-8").splitlines())
        if record["form"] == form
    ]


def tag_documents(documents: Iterable[GoldDocument], method: str = DEFAULT_METHOD) -> list[Result]:
    return [(gold, run_method(method, gold.lines)) for gold in documents]


def sum_metrics(results: Iterable[Result]) -> MetricCounts:
    total = MetricCounts()
    for gold, output in results:
        total.add_counts(compute_metrics(gold, output))
    return total


def measure_real_documents(data_directory: Path, _scale: float) -> None:
    """Print every method's metrics, the language accuracy by language, and the calibration."""
    results = {
        (form, method): tag_documents(read_real_documents(data_directory, form), method)
        for form in FORMS
        for method in METHOD_NAMES
    }
    print_table(
        ["Form", "Method", *METRIC_TITLES.values()],
        (
            [*key, *map(sum_metrics(results[key]).format_percentage, METRIC_TITLES)]
            for key in results
        ),
    )
    document_counts = Counter(gold.language for gold, _ in results["joined", DEFAULT_METHOD])
    rows = []
    for language in sorted(document_counts.keys() - {None}):
        row = [language, document_counts[language]]
        for method in ("model6", DEFAULT_METHOD):
            total = sum_metrics(
                (gold, output)
                for gold, output in results["joined", method]
                if gold.language == language
            )
            row += map(total.format_percentage, ("line_language", "document_language"))
        rows.append(row)
    print_table(
        ["Language", "Files", "model6, line", "document", "Default, line", "document"], rows
    )
    print_calibration([result for form in FORMS for result in results[form, DEFAULT_METHOD]])


def print_calibration(results: list[Result]) -> None:
    """Print the accuracy of the words and of the languages of the spans in each confidence bin."""
    cases = defaultdict(list)
    for gold, output in results:
        for text, tags, spans in zip(gold.lines, gold.spans, output.lines, strict=True):
            for span in spans:
                labels = np.array(label_words(text, tags))[label_words(text, [span])]
                if len(labels):
                    cases["confidence"].append((span.confidence, labels.mean()))
                tag = max(tags, key=lambda tag, span=span: count_overlap(span, tag), default=None)
                if span.language and tag and tag.language and count_overlap(span, tag):
                    is_correct = tag.language == span.language
                    cases["language_confidence"].append((span.language_confidence, is_correct))
    rows = []
    for field, pairs in sorted(cases.items()):
        confidences, accuracies = np.array(pairs).T
        bins = np.digitize(confidences, CONFIDENCE_BIN_EDGES)
        for mask in (bins == index for index in np.unique(bins)):
            rows.append(
                [
                    field,
                    mask.sum(),
                    f"{confidences[mask].mean():.3f}",
                    f"{accuracies[mask].mean():.3f}",
                ]
            )
    print_table(["Field", "Spans", "Mean stated", "Right"], rows)


def sample_phrases(passages: Passages, phrase_count: int) -> Iterator[tuple[str, str]]:
    """Yield a language and five consecutive words, `phrase_count` times for each language."""
    rng = random.Random(3)
    for language, language_passages in passages.items():
        for passage in language_passages[:phrase_count]:
            words = [word for word in passage if any(map(str.isalpha, word))]
            start = rng.randrange(max(1, len(words) - 5))
            yield language, " ".join(words[start : start + 5])


def measure_generated_documents(data_directory: Path, scale: float) -> None:
    """Print the metrics by symbol set, the calibration, and the accuracy on five words."""
    passages, cells = read_test_passages(data_directory, scale), defaultdict(list)
    document_count = scale_count(GENERATED_DOCUMENT_COUNT, scale)
    for is_noisy in (False, True):
        results = tag_documents(
            generate_documents(passages, document_count, 2, is_noisy=is_noisy, is_uniform=True)
        )
        for symbol_set in sorted({gold.symbols for gold, _ in results}):
            total = sum_metrics(
                (gold, output) for gold, output in results if gold.symbols == symbol_set
            )
            cells[symbol_set] += map(total.format_percentage, ("f1", "span_language"))
    header = ["Symbols", "F1", "Span language", "F1, misread", "Span language, misread"]
    print_table(header, ([symbol_set, *figures] for symbol_set, figures in cells.items()))
    print_calibration(results)

    rng, correct_counts, phrase_count = (
        random.Random(4),
        Counter(),
        scale_count(PHRASE_COUNT, scale),
    )
    for language, phrase in sample_phrases(passages, phrase_count):
        codes = [" ".join(str(rng.randint(10, 99)) for _ in range(12)) for _ in range(4)]
        lines = [codes[0], f"{codes[1]} {phrase} {codes[2]}", codes[3]]
        correct_counts[language] += find_cleartext(lines).language == language
    percentages = [100 * count / phrase_count for count in correct_counts.values()]
    row = [f"{percentage:.1f}" for percentage in (np.mean(percentages), *percentages)]
    print_table(["Five words alone in a cipher, all", *correct_counts], [row])


def measure_solved_ciphers(data_directory: Path, _scale: float) -> None:
    """Print how many tokens of pure ciphertext are detected as cleartext, and are set aside."""
    token_count = false_positive_count = excluded_count = 0
    max_fraction, milliseconds = 0.0, []
    for path in sorted((data_directory / "ciphers" / "solved").glob("*/cipher.txt")):
        document = decifra.read_document(path)
        tokens = cut(document).tokens
        spans_by_line = {line.number: line.spans for line in decifra.detect(document).lines}
        detected_count = sum(
            any(span.start <= token.place < span.end for span in spans_by_line[token.line])
            for token in tokens
        )
        start_time = time.process_time()
        marked_document, _ = set_aside(document)
        milliseconds.append((time.process_time() - start_time) * 1000 * 500 / len(tokens))
        token_count += len(tokens)
        false_positive_count += detected_count
        max_fraction = max(max_fraction, detected_count / len(tokens))
        excluded_count += len(tokens) - len(cut(marked_document).tokens)
    cells = {
        "Tokens": token_count,
        "Called cleartext": f"{false_positive_count / token_count:.3%}",
        "In the worst cipher": f"{max_fraction:.2%}",
        "Set aside": excluded_count,
        "set_aside, ms for 500 tokens: median": f"{np.median(milliseconds):.2f}",
        "worst": f"{max(milliseconds):.2f}",
    }
    print_table(list(cells), [list(cells.values())])


def measure_speed(data_directory: Path, scale: float) -> None:
    """Print the throughput of `decifra.detect`. `benchmarks.commands` measures the command."""
    passages, rng = read_test_passages(data_directory, scale), random.Random(6)
    prose_lines = [
        " ".join(passage[start : start + 10])
        for passage in passages["it"]
        for start in range(0, len(passage), 10)
    ]
    line_count = min(scale_count(DIGIT_LINE_COUNT, scale), 4 * len(prose_lines))
    digit_lines = [" ".join(rng.choices("0123456789", k=40)) for _ in range(line_count)]
    generated = generate_documents(passages, scale_count(SPEED_DOCUMENT_COUNT, scale), 5)
    inputs = {  # no line is repeated, since a repeated passage is labelled once
        "Digits, a quarter of the lines cleartext": [
            prose_lines[index // 4] if index % 4 == 0 else line
            for index, line in enumerate(digit_lines)
        ],
        "Generated, all languages and symbols": [line for gold in generated for line in gold.lines],
        "All cleartext": prose_lines,
    }
    rows = []
    for name, lines in inputs.items():
        find_cleartext(["prima di tutto"])  # loads the lexicon
        start_time = time.process_time()
        decifra.detect(decifra.parse_document("\n".join(lines)))
        seconds = max(
            time.process_time() - start_time, time.get_clock_info("process_time").resolution
        )
        rows.append([name, len(lines), f"{len(lines) / seconds:,.0f}"])
    print_table(["decifra.detect", "Lines", "Lines a CPU second"], rows)


def create_peer_identifiers() -> dict[str, LanguageIdentifier]:
    """Return other libraries' language identifiers, restricted to decifra's languages."""
    codes = [getattr(IsoCode639_1, code.upper()) for code in LANGUAGES]
    builder = LanguageDetectorBuilder.from_iso_codes_639_1(*codes)
    detector = builder.with_preloaded_language_models().build()
    py3langid.set_languages(list(LANGUAGES))

    def identify_with_lingua(text: str) -> str | None:
        language = detector.detect_language_of(text)
        return language and language.iso_code_639_1.name.lower()

    return {"Lingua": identify_with_lingua, "py3langid": lambda text: py3langid.classify(text)[0]}


def identify_gold_spans(identify: LanguageIdentifier, gold: GoldDocument) -> TaggerOutput:
    """Return the true spans of `gold`, with the languages that `identify` gives."""
    lines = [
        [tag._replace(language=identify(text[tag.start : tag.end])) for tag in tags]
        for text, tags in zip(gold.lines, gold.spans, strict=True)
    ]
    return TaggerOutput(lines, None)


def tag_words_with_letters(gold: GoldDocument) -> TaggerOutput:
    """Return a span for every word of `gold` that has two consecutive letters."""
    lines = [
        [CleartextSpan(*match.span(), None) for match in re.finditer(r"\S*[^\W\d_]{2}\S*", text)]
        for text in gold.lines
    ]
    return TaggerOutput(lines, None)


def measure_peers(data_directory: Path, scale: float) -> None:
    """Compare with other libraries. They detect no spans, so they are given the true ones."""
    documents = read_real_documents(data_directory, "typed")
    passages = read_test_passages(data_directory, scale)
    phrases = list(sample_phrases(passages, scale_count(PHRASE_COUNT, scale)))
    total = sum_metrics((gold, tag_words_with_letters(gold)) for gold in documents)
    rows = [["Two letters make a word", total.format_percentage("f1"), *"----"]]
    identifiers = create_peer_identifiers() | {
        "decifra": lambda text: find_cleartext([text]).language
    }
    for name, identify in identifiers.items():
        detects_spans = name == "decifra"
        accuracy = np.mean([identify(phrase) == language for language, phrase in phrases])
        start_time = time.process_time()
        outputs = [
            find_cleartext(gold.lines) if detects_spans else identify_gold_spans(identify, gold)
            for gold in documents
        ]
        seconds = time.process_time() - start_time
        total = sum_metrics(zip(documents, outputs, strict=True))
        row = [name, total.format_percentage("f1") if detects_spans else "-"]
        row += map(total.format_percentage, ("span_language", "document_language"))
        rows.append([*row, f"{100 * accuracy:.1f}", f"{1000 * seconds:.0f}"])
    header = ["Tool", "F1", "Span language", "Document language", "Five words"]
    print_table([*header, f"CPU ms, {len(documents)} files"], rows)


PARTS = {
    "speed": measure_speed,
    "real": measure_real_documents,
    "generated": measure_generated_documents,
    "solved": measure_solved_ciphers,
    "peers": measure_peers,
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("parts", nargs="*", choices=PARTS, metavar="PART")
    parser.add_argument(
        "--scale", type=float, default=1.0, help="factor on the generated input sizes"
    )
    options = parser.parse_args(arguments)
    for part in options.parts or PARTS:
        PARTS[part](options.data_directory, options.scale)


if __name__ == "__main__":
    main()
