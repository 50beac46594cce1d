"""Detection with one more language than is shipped, using the stored weights and numeral counts.

The language axis is fixed on import, so this file runs itself as a script in a subprocess.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from decifra.models import registry
from decifra.models.corpus import CorpusText, build_model
from decifra.models.periods import SINGLE_PERIOD
from decifra.text.languages import LANGUAGES, Language
lazy from decifra.cleartext.methods import run_method

ADDED_LANGUAGE = "zz"  # last in order, and without month names or numeral counts
PHRASE = "kongen haver befalet at skibene skulle sejle til sverige"
CORPUS = f"{PHRASE} og vi forventer eders svar med det første bud som kommer fra hoffet "
CODES = "41 17 93 28 65 17 30 82 41 59 76 28 13 93 50 64"
METHODS = ("sequence", "model6")


def detect_with_added_language(directory: Path, english_text: str) -> dict[str, list]:
    """Return each method's spans in `PHRASE`. Every other language gets a tiny English model."""
    LANGUAGES[ADDED_LANGUAGE] = Language("Added")
    for language, text in ((ADDED_LANGUAGE, CORPUS * 20), ("en", english_text * 2)):
        model = build_model([CorpusText(text)], language, [SINGLE_PERIOD])
        (directory / language).write_bytes(model)
    registry.get_shipped_path = lambda code: directory / (code if code == ADDED_LANGUAGE else "en")
    return {method: run_method(method, [CODES, PHRASE, CODES[::-1]]).lines for method in METHODS}


@pytest.fixture(scope="module")
def spans_by_method(tmp_path_factory, letter):
    directory = tmp_path_factory.mktemp("added-language")
    output = subprocess.check_output(
        [sys.executable, __file__, directory, letter],
        env=os.environ | {"DECIFRA_CACHE": str(directory / "cache")},
    )
    return json.loads(output)


@pytest.mark.parametrize("method", METHODS)
def test_method_detects_an_added_language_without_refitting(spans_by_method, method):
    spans = [[span[:3] for span in line] for line in spans_by_method[method]]
    assert spans == [[], [[0, len(PHRASE), ADDED_LANGUAGE]], []]


if __name__ == "__main__":
    print(json.dumps(detect_with_added_language(Path(sys.argv[1]), sys.argv[2])))
