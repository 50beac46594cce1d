"""Edits of the text: what they mean, and that they outlast a change of key or transcription."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decifra
from decifra import DecifraError, Edition
from decifra.documents import merge_tokens
from decifra.edition import letter_diff
from decifra.edition.text_file import RECORD_MARKER, apply_text_file, format_text_file

PLAINTEXT = (
    "my lord i haue seen the @ in this to\nwn and hewill0 not cme\n<CLEARTEXT EN yr servant>"
)
EDITED_TEXT = (
    "My Lord,\n\nI have seen the <36>{Perhaps the duke.} in this town;\n"
    "and he will not c[a]me.\nY[ou]r servant!"
)


def test_text_joins_words_across_lines_and_shows_unread_codes(create_result):
    assert Edition(create_result(PLAINTEXT)).text == (
        "my lord i haue seen the <36> in this town\nand hewill not cme\nyr servant"
    )


def test_typographic_edits_are_no_emendations(create_result):
    edition = Edition(create_result(PLAINTEXT)).revise_text(EDITED_TEXT)
    assert edition.text == EDITED_TEXT
    assert edition.apparatus == [] and edition.result.source_totals["emendation"] == 0
    assert edition.revise_text(edition.text).edits == edition.edits


def test_edits_survive_change_of_key(create_result):
    draft = Edition(create_result(PLAINTEXT, l="r", m="x", w=None, **{"0": "q"}))
    assert draft.text.startswith("xy rord i haue seen the <36> in this to<32>n\nand he<32>irrq")
    edits = draft.revise_text(
        "Xy Rord,\n\nI have seen the <36>{Perhaps the duke.} in this to<32>n;\n"
        "and he <32>irrq not c[a]xe.\nY[ou]r servant!"
    ).edits
    assert Edition(create_result(PLAINTEXT), edits).text == EDITED_TEXT


def test_punctuation_outlasts_token_that_becomes_null(create_result):
    edits = Edition(create_result("yes xno")).revise_text("Yes,{sic} xno.").edits
    edition = Edition(create_result("yes xno", x=""), edits)
    assert edition.text == "Yes,{sic} no."
    assert edition.revise_text("Yes; no").text == "Yes; no"


@pytest.mark.parametrize(
    ("plaintext", "typed_text", "expected_text", "expected_entries"),
    [
        ("this tovn is", "this town is", None, [("town", "tovn")]),
        ("the tooown is", "the town is", None, [("town", "tooown")]),
        ("in the the town", "in the town", None, [("town", "the town")]),
        ("the @ came", "the Duke of Ele came", None, [("Duke of Ele", "<36>")]),
        ("the @ came", "the ele came", None, [("ele", "<36>")]),
        ("of @ @ came", "of Duke de Alba came", None, [("Duke", "<36>"), ("de Alba", "<36>")]),
        ("the town is", "the tall town is", "the [tall] town is", []),
        ("the sea is", "thes sea is", "the[s] sea is", []),
        ("yes, sir", "yes sir", None, []),
        ("a b\n<CLEARTEXT EN yr servnat>", "a b\nyr servant", None, [("servant", "servnat")]),
    ],
)
def test_changed_letters_become_emendations_or_supplied_letters(
    create_result, plaintext, typed_text, expected_text, expected_entries
):
    draft = Edition(create_result(plaintext))
    edition = draft.revise_text(typed_text)
    assert edition.text == (expected_text or typed_text)
    assert [(entry.lemma, entry.reading) for entry in edition.apparatus] == expected_entries
    restored = edition.revise_text(draft.text)
    assert (restored.text, restored.apparatus) == (draft.text, [])


def test_emendation_changes_one_token_and_outlasts_key(create_result):
    edits = Edition(create_result("the tovn vas @")).revise_text("the town vas Ret").edits
    edition = Edition(create_result("the tovn vas @", v="k"), edits).revise_text(
        "the town kas Retz"
    )
    assert edition.result.reading == "the town kas Retz"
    assert edition.result.original_values == {5: "k", 10: None}
    assert edition.emend_tokens({5: None, 7: "w"}).text == "the tokn was Retz"


def test_new_segmentation_keeps_added_text_and_reports_lost_emendation(create_result):
    result = create_result("ab cd ef")
    edits = Edition(result).revise_text("Ab cx{note} ef").edits
    merged = replace(
        result,
        ciphertext=merge_tokens(result.ciphertext, [2, 2, 2]),
        tokens=result.tokens[::2],
        word_starts=[True] * 3,
        sources=(),
    )
    edition = Edition(merged, edits)
    assert edition.text == "A c{note} e"
    assert [edit.text for edit in edition.unplaced_edits] == ["x"]
    assert Edition(result, edition.revise_text("A c{note} e.").edits).text.startswith("Ab cx{note}")


PIECES = [*"abuvAV ,.", "\n\n", "[s]", "{a note}", "\\[", "é"]


@settings(max_examples=100)
@given(
    st.text("abu@,0 ", min_size=1).filter(str.strip),
    st.lists(st.lists(st.sampled_from(PIECES)), min_size=1, max_size=3),
)
def test_any_revision_is_reproduced_apart_from_brackets(create_result, plaintext, revisions):
    def normalize(text):
        return " ".join(text.replace("[", "").replace("]", "").split())

    edition = Edition(create_result(plaintext))
    for pieces in revisions:
        text = "a" + "".join(pieces)
        edition = edition.revise_text(text)
        assert normalize(edition.text) == normalize(text)
        assert edition.revise_text(edition.text).text == edition.text
        changed = Edition(create_result(plaintext, a="", b="de la", u=None), edition.edits)
        assert changed.text.count("{a note}") == text.count("{a note}")
        assert decifra.export_edition(changed, "tei").count(b">a note<") == text.count("{a note}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("the\ntown [is", r"line 2: the bracket \[ has no partner"),
        ("the t<e>wn is", "line 1: <e> is not an unread code"),
        (" \n", "is empty"),
        ("x" * 30, "more than 20 letters"),
    ],
)
def test_unusable_text_is_refused(create_result, monkeypatch, text, message):
    monkeypatch.setattr(letter_diff, "MAX_CHANGED_LETTERS", 20)
    with pytest.raises(DecifraError, match=message):
        Edition(create_result("the town is")).revise_text(text)


@pytest.fixture
def edited_file(create_result):
    """A text file that was written under a wrong key, and then edited."""
    content = format_text_file(Edition(create_result("my lord the tovn is shut", s="z")))
    return content.replace("my lord the tovn iz zhut", "My Lord, the town iz{sic} zhut.")


def test_text_file_tells_edits_from_change_of_key(create_result, edited_file):
    edition = Edition(create_result("my lord the tovn is shut"))
    for content in (edited_file, edited_file.replace("\n", "\r\n")):
        edited = apply_text_file(edition, content)
        assert edited.text == "My Lord, the town is{sic} shut."
        assert [entry.lemma for entry in edited.apparatus] == ["town"]
    assert apply_text_file(edition, format_text_file(edited)).text == edited.text


def test_text_file_follows_corrected_transcription(create_result, edited_file):
    edition = apply_text_file(Edition(create_result("o my lord the tovn is sut")), edited_file)
    assert edition.text == "o My Lord, the town is{sic} sut."


def test_text_file_of_other_cipher_or_with_damaged_record_is_refused(create_result, edited_file):
    edition = Edition(create_result("a very different letter"))
    with pytest.raises(DecifraError, match="written for another cipher"):
        apply_text_file(edition, edited_file)
    with pytest.raises(DecifraError, match="record below the text is damaged"):
        apply_text_file(edition, edited_file[:-40])
    assert apply_text_file(edition, "A very different letter.").apparatus == []
    assert RECORD_MARKER in edited_file
