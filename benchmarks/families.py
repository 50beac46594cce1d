"""Success, verdicts and CPU time on generated ciphers of each family, with no option given.

    python -m benchmarks.families DATA_DIRECTORY [ROW...] [--each N] [--split train|test]

Each cipher has the shortest length at which its row is meant to be solved. `--given` names the
family or the language, and `--analyse-only` only ranks the families. A `--length-factor`
below 1 shortens the texts, which tests the verdicts on ciphers that are often solved only in part.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import decifra
from benchmarks.common import normalize_value, print_table
from decifra.analysis.alphabets import get_alphabet_costs
from decifra.api.family_encryption import remove_accents
from decifra.ciphers.common.keys import create_keyed_alphabet
from decifra.ciphers.transposition.routes import CORNERS, PATHS
from decifra.models.corpus import read_corpus
from decifra.text.languages import LATIN
from decifra.text.normalization import normalize_text

LANGUAGES = ("en", "fr", "de", "it", "la", "es")
DOCUMENT_COUNT, DOCUMENT_LENGTH = 40, 20_000  # Read from each corpus; the second is in characters.
MIN_WORD_COUNT = 1000
MIN_ACCURACY = 0.9


class Recipe(NamedTuple):
    """A cipher's length in letters, and the options of `encrypt`."""

    length: int
    options: dict[str, Any]
    is_shuffled: bool = False


class GeneratedCipher(NamedTuple):
    """A cipher's text, and the truth about it."""

    cipher: str
    encryption: decifra.Encryption
    language: str


type RecipeMaker = Callable[[random.Random, Sequence[str]], Recipe]


def make_affine(rng: random.Random, _words: Sequence[str]) -> Recipe:
    family = rng.choice(["caesar", "affine", "atbash", "a1z26"])
    fields = decifra.encrypt("a", family=family, seed=rng.getrandbits(32)).family_key.get_fields()
    key = {"family": family, **fields}
    if family != "affine" and rng.random() < 0.4:
        key["alphabet"] = rng.choice(list(get_alphabet_costs(LATIN)))
        key |= {"shift": rng.randrange(1, 20)} if family == "caesar" else {}
    return Recipe(25, {"key": key, "gaps": rng.random() < 0.5})


def make_reversed(rng: random.Random, _words: Sequence[str]) -> Recipe:
    unit, homophones = rng.choice(["text", "words"]), rng.choice(["simple", "two"])
    key = {"family": "reversed", "reversed": unit}
    options = {"family": "reversed", "key": key, "homophones": homophones, "gaps": unit == "words"}
    return Recipe(150 if homophones == "simple" else 400, options)


def make_periodic(rng: random.Random, _words: Sequence[str]) -> Recipe:
    family, period = rng.choice(["vigenere", "beaufort", "porta", "gronsfeld"]), rng.randint(3, 30)
    return Recipe(12 * period, {"family": family, "period": period})


def make_quagmire(has_keywords: bool) -> RecipeMaker:
    def make_recipe(rng: random.Random, words: Sequence[str]) -> Recipe:
        first, second = (
            create_keyed_alphabet(draw_keyword(rng, words), LATIN)
            if has_keywords
            else "".join(rng.sample(LATIN, len(LATIN)))
            for _ in range(2)
        )
        plain, cipher = rng.choice(
            [(first, LATIN), (LATIN, first), (first, first), (first, second)]
        )
        keyword = "".join(rng.sample(LATIN, rng.randint(3, 12)))
        key = {"family": "quagmire", "keyword": keyword}
        return Recipe(
            40 * len(keyword), {"key": key | {"plain-alphabet": plain, "cipher-alphabet": cipher}}
        )

    return make_recipe


def make_columnar(rng: random.Random, _words: Sequence[str]) -> Recipe:
    width = rng.randint(4, 25)
    length = 10 * width + rng.choice([0, rng.randrange(width)])
    return Recipe(length, {"family": "columnar", "period": width})


def make_route(rng: random.Random, _words: Sequence[str]) -> Recipe:
    if rng.random() < 0.3:
        rail_count = rng.randint(3, 10)
        return Recipe(max(40, 10 * rail_count), {"family": "rail-fence", "period": rail_count})
    width = rng.randint(4, 20)
    return Recipe(10 * width, {"key": draw_route(rng, width)})


def make_double_columnar(rng: random.Random, _words: Sequence[str]) -> Recipe:
    keywords = ("".join(rng.sample(LATIN, rng.randint(5, 12))) for _ in range(2))
    return Recipe(400, {"family": "double-columnar", "keyword": ",".join(keywords)})


def make_transposed(homophones: str, is_columnar: bool) -> RecipeMaker:
    def make_recipe(rng: random.Random, _words: Sequence[str]) -> Recipe:
        options = {"family": "transposed-substitution", "homophones": homophones}
        width = rng.randint(5, 25)
        return Recipe(
            400, options | ({"period": width} if is_columnar else {"key": draw_route(rng, width)})
        )

    return make_recipe


def make_homophonic_periodic(rng: random.Random, _words: Sequence[str]) -> Recipe:
    """Take every n-th symbol, in either direction of the transposition."""
    key = {"family": "route", "route": "columns", "width": rng.randint(2, 40)}
    key["direction"] = rng.choice(["read", "write"])
    return Recipe(400, {"family": "transposed-substitution", "homophones": "two", "key": key})


def make_adfgvx(rng: random.Random, _words: Sequence[str]) -> Recipe:
    return Recipe(400, {"family": rng.choice(["adfgx", "adfgvx"]), "period": rng.randint(5, 25)})


def make_control(rng: random.Random, _words: Sequence[str]) -> Recipe:
    """Shuffle a plaintext, a Caesar cipher, or a Vigenère cipher, which is nearly random."""
    family = rng.choice(["columnar", "caesar", "vigenere"])
    return Recipe(rng.choice([15, 25, 50, 150]), {"family": family}, is_shuffled=True)


def draw_keyword(rng: random.Random, words: Sequence[str]) -> str:
    return rng.choice([word for word in words if 6 <= len(word) <= 12])


def draw_route(rng: random.Random, width: int) -> dict[str, Any]:
    return {
        "family": "route",
        "route": rng.choice(PATHS[1:]),
        "width": width,
        "corner": rng.choice(CORNERS),
    }


ROWS: dict[str, RecipeMaker] = {
    "affine": make_affine,
    "reversed": make_reversed,
    "periodic": make_periodic,
    "autokey": lambda rng, _: Recipe(100, {"family": "autokey", "period": rng.randint(1, 10)}),
    "quagmire-keyword": make_quagmire(has_keywords=True),
    "quagmire-random": make_quagmire(has_keywords=False),
    "columnar": make_columnar,
    "route": make_route,
    "double-columnar": make_double_columnar,
    "simple-columnar": make_transposed("simple", is_columnar=True),
    "simple-route": make_transposed("simple", is_columnar=False),
    "adfgvx": make_adfgvx,
    "homophonic-route": make_transposed("two", is_columnar=False),
    "homophonic-periodic": make_homophonic_periodic,
    "playfair-keyword": lambda rng, words: Recipe(
        150, {"family": "playfair", "keyword": draw_keyword(rng, words)}
    ),
    "playfair-random": lambda rng, _: Recipe(150, {"family": "playfair"}),
    "shuffled": make_control,
}


@cache
def read_documents(data_directory: Path, language: str, split: str) -> list[list[str]]:
    """Return the words, in the letters a to z, of the first long documents of a corpus."""
    corpus = read_corpus(data_directory / "corpora" / language / f"{split}.jsonl.xz")
    texts = (normalize_text(item.text[:DOCUMENT_LENGTH], language) for item in corpus)
    documents = (
        [word for word in remove_accents(text.split()) if word.isascii()] for text in texts
    )
    return list(
        islice((words for words in documents if len(words) >= MIN_WORD_COUNT), DOCUMENT_COUNT)
    )


def generate_cipher(
    data_directory: Path,
    split: str,
    row: str,
    index: int,
    language: str | None = None,
    length_factor: float = 1,
) -> GeneratedCipher:
    """Return cipher number `index` of `row`. By default, the languages take turns."""
    rng, language = random.Random(f"{row} {index}"), language or LANGUAGES[index % len(LANGUAGES)]
    words = rng.choice(read_documents(data_directory, language, split))
    length, options, is_shuffled = ROWS[row](rng, words)
    length = round(length * length_factor)
    passage = []
    for word in words[rng.randrange(len(words) - MIN_WORD_COUNT // 4) :]:
        passage.append(word[:length])
        length -= len(passage[-1])
    encryption = decifra.encrypt(" ".join(passage), seed=index, **options)
    symbols = encryption.symbols
    cipher = "".join(rng.sample(symbols, len(symbols))) if is_shuffled else encryption.cipher
    return GeneratedCipher(cipher, encryption, language)


def compute_accuracy(expected: str, actual: str) -> float:
    """Return the fraction of the letters of `expected` that `actual` has at the same position."""
    pairs = zip(map(normalize_value, expected), map(normalize_value, actual), strict=False)
    return sum(first == second for first, second in pairs) / len(expected)


def iter_rows(options: argparse.Namespace) -> Iterator[list[object]]:
    for row in options.rows or ROWS:
        counts, seconds = Counter[str](), []
        for index in range(options.each):
            cipher, encryption, language = generate_cipher(
                options.data, options.split, row, index, length_factor=options.length_factor
            )
            document = decifra.parse_document(cipher)
            if options.length_factor == 1:
                families = decifra.analyse(document).families
                counts["first"] += next(iter(families)) == encryption.family
            if options.analyse_only:
                continue
            truths = {"family": encryption.family, "language": language}
            hints = {name: truths[name] for name in options.given}
            start_time, start_cpu_time = time.perf_counter(), time.process_time()
            solution = decifra.solve(document, jobs=1, max_steps=options.max_steps, **hints)
            # `search_seconds` leaves out loading, but on a busy machine it includes waiting.
            cpu_fraction = (time.process_time() - start_cpu_time) / (
                time.perf_counter() - start_time
            )
            seconds.append(solution.search_seconds * cpu_fraction)
            accuracy = compute_accuracy(encryption.plaintext, solution.plaintext)
            is_right = accuracy >= MIN_ACCURACY
            counts["right"] += is_right
            counts[f"{'right' if is_right else 'wrong'} {solution.verdict}"] += 1
            if options.verbose and (solution.verdict != "solved" or not is_right):
                print(index, language, encryption.family_key.describe(), encryption.plaintext[:60])
                print(f"  {accuracy:.2f} {seconds[-1]:.1f} s", solution.verdict, solution.notes[0])
        yield [
            row,
            *(
                counts[name]
                for name in ("first", "right", "right solved", "wrong solved", "wrong partial")
            ),
            *(f"{summarize(seconds or [0]):.2f}" for summarize in (median, max)),
        ]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", nargs="*", choices=ROWS)
    parser.add_argument("--each", type=int, default=12, help="ciphers for each row")
    parser.add_argument("--split", choices=("train", "test"), default="train")
    parser.add_argument("--max-steps", type=float)
    parser.add_argument("--given", nargs="+", choices=("family", "language"), default=())
    parser.add_argument("--length-factor", type=float, default=1)
    parser.add_argument("--analyse-only", action="store_true")
    parser.add_argument("--verbose", action="store_true", help="print each failure")
    options = parser.parse_args(arguments)
    header = ["Row", "Ranked first", "Right", "Right and `solved`", "Wrong and `solved`"]
    header += ["Wrong and `partial`", "Median CPU s", "Longest CPU s"]
    print_table(header, iter_rows(options))


if __name__ == "__main__":
    main()
