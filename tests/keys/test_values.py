import pytest
from hypothesis import given
from hypothesis import strategies as st

from decifra.errors import DecifraError
from decifra.keys.values import (
    DELETE,
    DOUBLE,
    NULL,
    SPACE,
    UNKNOWN,
    DoublingExpander,
    apply_deletion_signs,
    expand_doubling_signs,
    parse_pin_value,
    parse_value,
)


@pytest.mark.parametrize(
    ("spellings", "expected_value", "expected_pin"),
    [
        (["", "<NULL>", "<null>", " <Null> ", "(null)"], NULL, NULL),
        ([" ", "\t ", "_", "<SPACE>", "<space>"], SPACE, SPACE),
        (["?", "<IL>", "<il>", "<EMPTY>"], UNKNOWN, None),
        (["<DOUBLE>", "<double>"], DOUBLE, DOUBLE),
        (["<DELETE>", "<Delete>"], DELETE, None),
        (["Null"], "Null", "null"),
        ([" Re\u0301  Sole "], "Ré  Sole", "ré sole"),
    ],
)
def test_parsers_accept_each_spelling_of_a_value(spellings, expected_value, expected_pin):
    assert {parse_value(text) for text in spellings} == {expected_value}
    assert {parse_pin_value(text) for text in spellings} == {expected_pin}


@given(st.none() | st.text() | st.sampled_from(["<double>", "_", "?", "<NULL>"]))
def test_parse_pin_value_is_idempotent(text):
    value = parse_pin_value(text)
    assert parse_pin_value(value) == value


def test_parse_pin_value_rejects_other_types():
    with pytest.raises(DecifraError, match=r"pins\['12'\] must be a string or None, got 5"):
        parse_pin_value(5, parameter="pins['12']")


def test_expand_doubling_signs_repeats_last_character_across_nulls():
    values = [DOUBLE, "al", NULL, DOUBLE, DOUBLE, None, DOUBLE, SPACE, DOUBLE]
    assert expand_doubling_signs(values) == [None, "al", NULL, "l", "l", None, None, SPACE, SPACE]


def test_letters_only_expander_skips_spaces_and_unknown_values():
    expander = DoublingExpander(letters_only=True)
    assert expander.expand_value(DOUBLE) == NULL
    for value in ("al", SPACE, None, NULL):
        expander.append_value(value)
    assert (expander.expand_value(DOUBLE), expander.expand_value("e")) == ("l", "e")


def test_apply_deletion_signs_cancels_previous_non_null_values():
    values = [DELETE, "a", "b", None, NULL, DELETE, DELETE, "c"]
    assert apply_deletion_signs(values) == [NULL, "a", NULL, NULL, NULL, NULL, NULL, "c"]
