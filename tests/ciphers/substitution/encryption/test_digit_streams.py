from random import Random

import pytest

from decifra.ciphers.substitution.encryption.digit_streams import (
    STREAM_FAMILIES,
    add_transcription_errors,
    encrypt_stream,
)
from decifra.errors import DecifraError

UNITS = [*"my quick brown fox ", "jumps", *" over ", "th", *"e lazy ", "dog"] * 5


@pytest.mark.parametrize("family", STREAM_FAMILIES)
def test_encrypt_stream_round_trips_through_its_key(family):
    tokens = encrypt_stream(UNITS, family, Random(0))
    value_by_code = dict(tokens)
    plaintext = "".join(value_by_code[token.code] for token in tokens)
    assert plaintext.replace(" ", "") == "".join(UNITS).replace(" ", "")


def test_null_digits_occur_in_no_other_code():
    tokens = encrypt_stream(UNITS, "nulls", Random(0))
    null_digits = {code[0] for code, value in tokens if value == " "}
    assert null_digits
    assert not any(null_digits & set(code) for code, value in tokens if value != " ")


def test_add_transcription_errors_corrupts_codes_at_error_rate():
    tokens = encrypt_stream(UNITS * 10, "pairs", Random(0))
    written_tokens = add_transcription_errors(tokens, 0.1, Random(0))
    corrupted_codes = [code for code, value in written_tokens if value is None]
    assert len(corrupted_codes) == pytest.approx(0.1 * len(tokens), rel=0.3)
    assert {len(code) for code in corrupted_codes} == {1, 3}


def test_encrypt_stream_rejects_unknown_family():
    with pytest.raises(DecifraError, match="unknown stream family"):
        encrypt_stream(UNITS, "quads", Random(0))
