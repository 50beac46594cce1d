import sys

import pytest

import decifra
from benchmarks import colossus
from decifra.text.languages import LATIN

MIXED = LATIN[::-1]


@pytest.mark.parametrize(
    ("plain", "cipher", "number"),
    [(MIXED, LATIN, 1), (LATIN, MIXED, 2), (MIXED, MIXED, 3), (MIXED, LATIN[1:] + "a", 4)],
)
def test_quagmire_type_follows_mixed_alphabets(plain, cipher, number):
    key = {
        "family": "quagmire",
        "keyword": "ab",
        "plain-alphabet": plain,
        "cipher-alphabet": cipher,
    }
    (options,) = colossus.list_type_options(decifra.encrypt("ships", key=key))
    assert options[:2] == ["-type", f"quagmire{number}"]


@pytest.mark.skipif(sys.platform != "linux", reason="The benchmark needs prlimit and stdbuf.")
@pytest.mark.parametrize(
    ("script", "is_right"),
    [("echo THESHIPS; exec sleep 100", True), ("echo THESHOPS; echo THESHIPSARE", False)],
)
def test_process_is_stopped_at_plaintext(script, is_right):
    assert colossus.run_process(["sh", "-c", script], "theships", 5).is_right == is_right
