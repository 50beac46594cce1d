import pytest

from decifra import DecifraError
from decifra.study.settings import read_settings


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"lenghts": "[200]"}, "did you mean lengths"),
        ({"language": None}, "'language' is missing"),
        ({"language": '"Germanish"'}, "ISO 639"),
        ({"orders": "[3, 6]"}, "orders: .* less than or equal to 5"),
        ({"orders": "[3, 3]"}, "none twice"),
        ({"lengths": "[]"}, "at least one"),
        ({"lengths": "[200"}, "not valid TOML"),
        ({"corpus": r'"C:\Users\me.jsonl"'}, "single quotes"),
        ({"ciphers": "true"}, "ciphers: .* integer"),
        ({"ciphers": "10_000_000"}, "more than 5,000,000 attacks"),
        ({"homophones": '["three"]'}, "'simple', 'two' or 'uneven'"),
        ({"models": '["middle"]'}, "'middle' is not one of early, late"),
        ({"tables": "[periods]\na = [1400, 1500]\nb = [1500, 1600]"}, "a and b overlap"),
        ({"tables": "[periods]\na = [1500, 1400]"}, "periods.a: give the first and the last"),
        ({"tables": "[periods]\nall = [1400, 1500]"}, "'all' is taken"),
        ({"tables": "[periods]\na = [1400, 1500]\nseed = 3"}, "seed must stand above"),
    ],
)
def test_invalid_setting_is_named_in_error(write_study, overrides, message):
    with pytest.raises(DecifraError, match=message):
        read_settings(write_study(**overrides))


def test_alternative_spellings_and_encodings_give_equal_settings(write_study):
    expected = read_settings(write_study())
    path = write_study(language='"English"', orders="3", homophones='"Simple"')
    path.write_bytes(path.read_text("utf-8").replace("\n", "\r\n").encode("utf-16"))
    assert read_settings(path) == expected
