"""Rebuild the shipped models: `python -m decifra.models.shipped CORPORA [OUTPUT_DIRECTORY]`."""

import sys
from functools import partial
from itertools import chain
from pathlib import Path

from decifra.atomic_write import write_atomically
from decifra.models.corpus import build_model, read_corpus
from decifra.models.periods import choose_shipped_periods
from decifra.models.registry import SHIPPED_DIRECTORY
from decifra.models.storage import MODEL_SUFFIX
from decifra.text.languages import LANGUAGES


def build_shipped_models(
    corpora_directory: Path, output_directory: Path = SHIPPED_DIRECTORY
) -> None:
    """Build each language's model from the files `LANGUAGE/train*.jsonl.xz` of the directory."""
    output_directory.mkdir(parents=True, exist_ok=True)
    for language in LANGUAGES:
        directory = corpora_directory / language
        paths = [directory / "train.jsonl.xz", *sorted(directory.glob("train-*.jsonl.xz"))]
        texts = chain.from_iterable(map(read_corpus, paths))
        choose_periods = partial(choose_shipped_periods, language=language)
        content = build_model(texts, language, choose_periods, compact=True)
        write_atomically(output_directory / f"{language}{MODEL_SUFFIX}", content)
        print(language, f"{len(content) / 1e6:.1f} MB")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    build_shipped_models(*map(Path, sys.argv[1:]))
