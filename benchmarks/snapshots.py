"""Record the results of every job at fixed seeds, and compare another version's with them.

    python -m benchmarks.snapshots record DATA_DIRECTORY SNAPSHOT_FILE [GROUP...]
    python -m benchmarks.snapshots compare DATA_DIRECTORY SNAPSHOT_FILE [GROUP...]

Only the documented API is called, so `record` also runs against an earlier release.
"""

import argparse
import hashlib
import json
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import decifra

EXAMPLES = Path(__file__).parent.parent / "examples"
LETTER = EXAMPLES / "letter.txt"
PLAINTEXT = EXAMPLES / "letter-plain.txt"
# These fields hold paths, timings or wording, which may change without a change of result.
VOLATILE_FIELDS = {"file", "search_seconds", "notes", "reasons", "warnings", "advice", "source"}

type Jobs = Iterator[tuple[str, Callable[[], object]]]


def remove_volatile_fields(value: object) -> object:
    """Return the JSON `value` without `VOLATILE_FIELDS`, at any depth."""
    if isinstance(value, dict):
        kept = (item for item in value.items() if item[0] not in VOLATILE_FIELDS)
        return {name: remove_volatile_fields(item) for name, item in kept}
    if isinstance(value, list | tuple):
        return [remove_volatile_fields(item) for item in value]
    return value


def compute_digests(result: object) -> dict[str, str]:
    """Return a short hash of each JSON field of `result`, and its step count if it has one."""
    fields = result.to_json() if hasattr(result, "to_json") else {"value": result}
    digests = {
        name: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
        for name, value in remove_volatile_fields(fields).items()
    }
    return digests | ({"steps": str(result.steps)} if hasattr(result, "steps") else {})


def list_solved_cases(data: Path, *names: str) -> Iterator[tuple[str, Path, str]]:
    """Yield the name, directory and language of each named solved cipher that `data` has."""
    for name in names:
        directory = data / "ciphers" / "solved" / name
        if directory.exists():
            yield name, directory, json.loads((directory / "case.json").read_bytes())["language"]


def list_transcriptions(data: Path) -> list[Path]:
    return [LETTER, *sorted(data.glob("ciphers/transcriptions/*.txt"))]


def list_key_pairs(data: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each real key with the first transcription that it opens."""
    for index in data.glob("ciphers/keys/index.jsonl"):
        for entry in map(json.loads, index.read_bytes().splitlines()):
            for name in entry["opens"][:1]:
                yield data / "ciphers" / "transcriptions" / name, index.with_name(entry["file"])


def create_solve_jobs(data: Path) -> Jobs:
    solve = partial(decifra.solve, LETTER, language="en", year=1650, seed=1)
    yield "letter", solve
    yield "letter, crib", partial(solve, cribs=["the governor"], merge=["u=v"])
    for name, directory, language in list_solved_cases(data, "gold-bug", "zodiac-408"):
        yield name, partial(decifra.solve, directory / "cipher.txt", language=language, year=1650)
    text = PLAINTEXT.read_text(encoding="utf-8")
    cipher = decifra.encrypt(text, homophones="simple", nulls=0.15, doubling=True, seed=1).cipher
    yield "nulls", partial(decifra.solve, decifra.parse_document(cipher), language="en", year=1650)


def create_slow_solve_jobs(data: Path) -> Jobs:
    for name, directory, language in list_solved_cases(
        data, "borg-0010r", "lucca-1644", "soglia-1848", "ferdinand-1640-r1890"
    ):
        yield name, partial(decifra.solve, directory / "cipher.txt", language=language, year=1650)
    yield "letter, no language", partial(decifra.solve, LETTER)


def create_thesis_jobs(_data: Path) -> Jobs:
    options = {"language": "en", "year": 1650, "method": "thesis", "max_steps": 3_000_000}
    yield "letter", partial(decifra.solve, LETTER, **options)


def create_decode_jobs(data: Path) -> Jobs:
    for transcription, key in list_key_pairs(data):
        yield key.name, partial(decifra.decode, transcription, key)


def create_match_jobs(data: Path) -> Jobs:
    def rank_keys(transcription: Path, directory: Path) -> object:
        ranking = decifra.match(transcription, directory).to_json()["ranking"]
        return [entry | {"key": Path(entry["key"]).name} for entry in ranking]

    for transcription, key in list(list_key_pairs(data))[:3]:
        yield transcription.name, partial(rank_keys, transcription, key.parent)


def create_align_jobs(data: Path) -> Jobs:
    yield "letter", partial(decifra.align, LETTER, PLAINTEXT)
    for name, directory, _ in list_solved_cases(data, "lucca-1644", "soglia-1848", "warsaw-1627"):
        rows = (directory / "truth.tsv").read_text(encoding="utf-8").splitlines()
        text = "".join(row.partition("\t")[2] for row in rows).replace("_", " ").replace("?", "")
        yield name, partial(decifra.align, directory / "cipher.txt", text=text)


def create_detect_jobs(data: Path) -> Jobs:
    for path in list_transcriptions(data):
        untagged = re.sub("<[A-Z]*|>", "", path.read_text(encoding="utf-8", errors="replace"))
        yield path.name, partial(decifra.detect, decifra.parse_document(untagged))


def create_analyse_jobs(data: Path) -> Jobs:
    for path in list_transcriptions(data)[::2]:
        yield path.name, partial(decifra.analyse, path)


def create_encrypt_jobs(_data: Path) -> Jobs:
    encrypt = partial(decifra.encrypt, PLAINTEXT.read_text(encoding="utf-8"), seed=1)
    yield "uneven", partial(encrypt, homophones="uneven", gaps=True)
    yield "syllables", partial(encrypt, syllables=True, nulls=0.1, code_words=5, ordered=True)
    yield "stream", partial(encrypt, stream="pairs")


def create_convert_jobs(data: Path) -> Jobs:
    def convert_file(path: Path, target_format: str) -> list[str]:
        return [data.hex() for data in decifra.convert(path, target_format).contents.values()]

    yield "letter", partial(convert_file, LETTER, "azdecrypt")
    for path in sorted(data.glob("ciphers/keys/*.txt")):
        yield path.name, partial(convert_file, path, "csv")


def create_train_jobs(_data: Path) -> Jobs:
    def train_model() -> str:
        with tempfile.TemporaryDirectory() as directory:
            output = Path(directory) / "trained.model"
            decifra.train([EXAMPLES / "study" / "corpus.jsonl"], language="en", output=output)
            return output.read_bytes().hex()

    yield "corpus", train_model


def create_export_jobs(_data: Path) -> Jobs:
    def export_alignment(output_format: str) -> str:
        text = decifra.export(decifra.align(LETTER, PLAINTEXT), output_format)
        return text.replace(str(LETTER), "")

    for output_format in ("csv", "interlinear"):
        yield output_format, partial(export_alignment, output_format)


GROUPS = {
    "solve": create_solve_jobs,
    "solve-slow": create_slow_solve_jobs,
    "thesis": create_thesis_jobs,
    "decode": create_decode_jobs,
    "match": create_match_jobs,
    "align": create_align_jobs,
    "detect": create_detect_jobs,
    "analyse": create_analyse_jobs,
    "encrypt": create_encrypt_jobs,
    "convert": create_convert_jobs,
    "train": create_train_jobs,
    "export": create_export_jobs,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["record", "compare"])
    parser.add_argument("data", type=Path)
    parser.add_argument("snapshot_file", type=Path)
    parser.add_argument("groups", nargs="*", choices=GROUPS)
    options = parser.parse_args()
    path, difference_count = options.snapshot_file, 0
    snapshots = json.loads(path.read_bytes()) if path.exists() else {}
    for group in options.groups or GROUPS:
        start_time = time.process_time()
        for name, run_job in GROUPS[group](options.data):
            label, digests = f"{group}: {name}", compute_digests(run_job())
            if options.action == "record":
                snapshots[label] = digests
            elif fields := [
                f for f, digest in snapshots[label].items() if digests.get(f) != digest
            ]:
                difference_count += 1
                print(f"{label} differs in {', '.join(fields)}")
        print(f"{group}: {time.process_time() - start_time:.2f} CPU seconds", flush=True)
        if options.action == "record":
            path.write_text(json.dumps(snapshots, indent=1), encoding="utf-8")
    if difference_count:
        sys.exit(f"{difference_count} results differ")


if __name__ == "__main__":
    main()
