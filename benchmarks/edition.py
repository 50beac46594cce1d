"""The edition: `python -m benchmarks.edition DATA_DIRECTORY [PART...]`.

The parts are keys, errors and revisions. Times are CPU seconds, with the tables already built.
"""

import time
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import decifra
from benchmarks.common import normalize_value, print_table
from benchmarks.decoding import BenchmarkContext, get_record_id, run_parts
from decifra.keys import Key, format_key, parse_key, read_key

KEY_FORMATS = ("decode", "csv")
PINNED_VALUE = "dy"
ERROR_RATE = 0.01  # of the tokens
CODES_PER_LETTER = 500


def list_metadata(key: Key) -> tuple[object, ...]:
    """Return the notes, headers and doubt marks of `key`."""
    doubtful_entries = {entry[:2] for entry in key.entries if entry.is_uncertain}
    # A table omits this header if it is the only one, because it is the default.
    headers = {header[:2] for header in key.headers} - {("KEY", "reconstructed")}
    return key.notes, headers, doubtful_entries


def check_key_exports(context: BenchmarkContext) -> None:
    """Print for each real pair whether its exported key, and a pin, keep the reading."""

    def compute_row(key_path: Path, name: str) -> list[object]:
        path, key = context.get_transcription_path(name), read_key(key_path)
        result = decifra.decode(path, key, language=context.language)

        def is_reproduced(original: decifra.Decoding, key_format: str) -> bool:
            exported_key = parse_key(format_key(original.build_key(), key_format))
            decoding = decifra.decode(path, exported_key, language=original.language)
            has_metadata = list_metadata(exported_key) == list_metadata(original.build_key())
            return has_metadata and decoding.to_json() == original.to_json()

        ((code, _),) = Counter(filter(None, result.codes)).most_common(1)
        pinned = decifra.decode(path, key, language=result.language, pins={code: PINNED_VALUE})
        pinned_values = {
            token.value
            for token, token_code in zip(pinned.tokens, pinned.codes, strict=True)
            if token_code == code
        }
        return [
            *(get_record_id(name), get_record_id(key_path.name), len(result.tokens)),
            all(is_reproduced(result, key_format) for key_format in KEY_FORMATS),
            pinned.ciphertext.tokens == result.ciphertext.tokens
            and pinned_values == {PINNED_VALUE},
            is_reproduced(pinned, KEY_FORMATS[0]),
        ]

    catalog = context.read_key_catalog()
    print_table(
        ["Letter", "Key", "Tokens", "Exported key", "Pin holds", "Exported pin"],
        (compute_row(key_path, name) for key_path, names in catalog.items() for name in names),
    )


def measure_scribal_errors(context: BenchmarkContext) -> None:
    """Print how many wrong codes are flagged and corrected, and how many right ones are flagged."""

    def compute_row(shape: str) -> list[object]:
        counts: Counter[str] = Counter()
        for _ in range(context.scale_count(40)):
            cipher = context.generate_cipher(shape)
            tokens = cipher.generate_tokens(CODES_PER_LETTER, context.rng)
            codes, value_by_code = [code for code, _ in tokens], dict(cipher.entries)
            for index in context.rng.sample(range(len(codes)), round(ERROR_RATE * len(codes))):
                similar_codes = [
                    code
                    for code in value_by_code
                    if len(code) == len(codes[index])
                    and sum(map(str.__ne__, code, codes[index], strict=True)) == 1
                ]
                codes[index] = context.rng.choice(similar_codes or [codes[index]])
            true_values = [normalize_value(value) for _, value in tokens]
            is_wrong = [
                normalize_value(value_by_code[code]) != value
                for code, value in zip(codes, true_values, strict=True)
            ]
            document = decifra.parse_document(cipher.format_transcription(codes))
            language = cipher.corpus.parent.name
            result = decifra.decode(document, cipher.key, language=language, boundary="dot")
            counts.update(tokens=len(codes), errors=sum(is_wrong))
            for error in decifra.create_edition(result).scribal_errors:
                counts["found" if is_wrong[error.token] else "false"] += 1
                counts["corrected"] += normalize_value(error.correction) == true_values[error.token]
        return [
            *(shape, counts["errors"], f"{counts['found'] / max(1, counts['errors']):.0%}"),
            f"{counts['corrected'] / max(1, counts['found']):.0%}",
            f"{1000 * counts['false'] / counts['tokens']:.1f}",
        ]

    print_table(
        ["Key", "Errors", "Flagged", "Rightly corrected", "Right tokens flagged, in 1,000"],
        map(compute_row, ["homophones", "nomenclator"]),
    )


def measure_revision_times(context: BenchmarkContext) -> None:
    """Print the time to apply a revision, to find the scribal errors, and to export."""

    def compute_row(code_count: int) -> list[object]:
        cipher = context.generate_cipher("homophones")
        document = decifra.parse_document(context.generate_transcription(cipher, code_count))
        result = decifra.decode(document, cipher.key, language=cipher.corpus.parent.name)
        draft = decifra.create_edition(result)
        text = draft.text.title().replace("\n", ",\n").replace("ei", "ey")
        start_time = time.process_time()
        edition = draft.revise_text(text)
        end_times = [time.process_time()]
        edition.scribal_errors  # noqa: B018 (it is computed on first use)
        for export_format in ("html", "docx", "tei"):
            end_times.append(time.process_time())
            decifra.export_edition(edition, export_format)
        times = [start_time, *end_times, time.process_time()]
        return [code_count, *(f"{end - start:.2f}" for start, end in pairwise(times))]

    code_counts = [context.scale_count(count, CODES_PER_LETTER) for count in (500, 5000, 50_000)]
    print_table(
        ["Tokens", "Revision", "Errors", "HTML", "Word", "TEI"], map(compute_row, code_counts)
    )


PARTS = {
    "keys": check_key_exports,
    "errors": measure_scribal_errors,
    "revisions": measure_revision_times,
}


def main(arguments: Sequence[str] | None = None) -> None:
    run_parts(PARTS, __doc__, arguments)


if __name__ == "__main__":
    main()
