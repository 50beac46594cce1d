import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import decifra
from decifra.documents import SpanKind, parse_document
from decifra.web.cleartext_tags import set_span_language, untag_span
from decifra.web.offset_mapping import map_offsets


def export_plaintext(project):
    return json.loads(project.get("/export/json"))["plaintext"]


@pytest.mark.parametrize(
    ("typed_value", "expected_value"),
    [
        ("Roma  Nova", "Roma Nova"),
        ("PH", "ph"),
        ("<null>", ""),
        ("<Double>", "<DOUBLE>"),
        ("_", " "),
        ("  ", " "),
        ("?", None),
    ],
)
def test_pin_uses_shared_value_parser(create_project, typed_value, expected_value):
    project = create_project(b"11 22 33")
    assert project.apply_edit("pin", code="11", value=typed_value) is None
    assert project.state["pins"] == {"11": expected_value}


@pytest.mark.parametrize(
    ("typed_value", "expected_plaintext"),
    [("B", "ab?"), ("<NULL>", "a?"), ("<double>", "aa?"), ("_", "a ?"), ("?", "a??")],
)
def test_emendation_uses_shared_value_parser(create_project, typed_value, expected_plaintext):
    project = create_project(b"11 22 33")
    project.apply_edit("pin", code="11", value="a")
    assert project.apply_edit("emend", offset=3, value=typed_value) is None
    assert export_plaintext(project) == expected_plaintext


def test_emendation_stays_on_its_token_when_source_is_replaced(create_project):
    project = create_project(b"11 22 33\r\n44 22 55\r\n")
    project.apply_edit("emend", offset=13, value="x")
    old_hash = project.state["texts"][0]["source"]
    new_source = "99\n11 22 33\n66 44 22 55\n"
    assert project.apply_edit("replace_source", expected_hash=old_hash, source=new_source) is None
    assert export_plaintext(project) == "??????x?"
    error = project.apply_edit("replace_source", expected_hash=old_hash, source="11 22")
    assert "elsewhere" in error


def replace_source(project, source):
    old_hash = project.state["texts"][0]["source"]
    assert project.apply_edit("replace_source", expected_hash=old_hash, source=source) is None


@pytest.mark.parametrize(
    ("sources", "expected_plaintext"),
    [
        (["11 22\n55 22\n", "11 22\n33 22 44\n55 22\n"], "???x???"),
        (["11 22\n\n55 22\n", "11 22\n55 22\n33 22 44\n"], "?????x?"),
        (["11 22\n33\n55 22\n", "11 22\n33 22 44\n55 22\n"], "???x???"),
        (["33 22 44\n11 22\n55 22\n"], "?x?????"),
        (["11 22\n55 22\n", "11 22\n66 22 77\n55 22\n"], "???????"),
    ],
    ids=["line put back", "put elsewhere", "part of a line", "moved at once", "another line"],
)
def test_emendation_returns_with_its_cut_line(create_project, sources, expected_plaintext):
    project = create_project(b"11 22\n33 22 44\n55 22\n")
    project.apply_edit("settings", boundary="space")
    project.apply_edit("pin", code="11", value="?")
    project.apply_edit("emend", offset=9, value="x")
    for source in sources:
        replace_source(project, source)
    assert export_plaintext(project) == expected_plaintext


def test_empty_emendation_is_rejected(create_project):
    assert "<NULL>" in create_project(b"11 22 33").apply_edit("emend", offset=0, value="")


def test_edit_of_removed_text_does_not_change_another(create_project):
    project = create_project(b"11 22 33")
    project.add_file("second.txt", b"11 22 33")
    removed_text, remaining_text = project.state["texts"]
    project.apply_edit("remove", collection="texts", item_id=removed_text["id"])
    error = project.apply_edit(
        "replace_source",
        text_id=removed_text["id"],
        expected_hash=removed_text["source"],
        source="9",
    )
    assert "has been removed" in error
    assert project.state["texts"] == [remaining_text]


def test_pin_starts_no_rerun_if_that_is_turned_off(create_project, dispatch_example):
    project = create_project(dispatch_example)
    project.apply_edit("settings", language="en", year=1650, reruns_after_edit=False)
    project.run_job("solve")
    project.apply_edit("pin", code="00", value="f")
    assert (project.view["job"], project.state["stale"]) == (None, True)
    assert project.run_job("rerun") is None
    assert not project.state["stale"]


@pytest.mark.parametrize(
    "source",
    [
        "#CATALOG NAME: x\n<CLEARTEXT IT uno\ndue <ABBR d>\ntre> 3 4\n<CLEARTEXT IT quattro>\n",
        "<CLEARTEXT uno\ndue\ntre>\n3 4 <CLEARTEXT IT quattro>\n",
    ],
)
@pytest.mark.parametrize("span_index", range(3))
def test_multiline_tag_changes_language_on_every_line(source, span_index):
    document = parse_document(source)
    spans = document.get_spans(SpanKind.CLEARTEXT)
    line, span = spans[span_index]
    new_document = parse_document(set_span_language(document, line.offset + span.start, "la"))
    new_spans = [span for _, span in new_document.get_spans(SpanKind.CLEARTEXT)]
    assert [span.language for span in new_spans] == ["la", "la", "la", "it"]
    assert [span.text for span in new_spans] == [span.text for _, span in spans]
    assert new_document.warnings == document.warnings


def test_pin_starts_rerun_and_both_are_undone_in_one_step(create_project, dispatch_example):
    project = create_project(dispatch_example)
    project.apply_edit("settings", language="en")
    assert project.run_job("solve") is None
    solved_state = project.state
    project.apply_edit("pin", code="00", value="ph")
    assert project.view["job"]["is_rerun"]
    assert project.wait_for_job() is None
    assert not project.state["stale"]
    assert export_plaintext(project).startswith("thephleetwill")
    project.post("history/undo")
    assert (project.state, project.view["job"]) == (solved_state, None)


def test_added_text_is_read_with_the_same_key(create_project, dispatch_example):
    project = create_project(dispatch_example)
    project.apply_edit("settings", language="en")
    project.run_job("solve")
    project.add_file("note.txt", b"12 40 63 00 04 89 63 92")
    project.wait_for_job()
    assert project.get(f"/export/text?text={project.get_text_id(1)}").strip() == "the fleet"


def test_failed_job_reports_error_and_keeps_state(create_project):
    project = create_project(b"11 22 33")
    initial_state = project.state
    assert "no PLAINTEXT tags" in project.run_job("align")
    assert project.state == initial_state
    assert project.run_job("decode") == "Add a key first."


def test_solve_completes_partial_key_and_pins_override_it(create_project, dispatch_example):
    project = create_project(dispatch_example)
    project.apply_edit("settings", language="en")
    key_file = b"#KEY: original\n12 - t\n40 - h\n00 - v\n04 - r\n"
    project.add_file("key", key_file)
    for code, value in (("04", "l"), ("absent", "x"), ("60", "1648")):
        project.apply_edit("pin", code=code, value=value)
    assert project.run_job("solve", key_id=project.state["keys"][0]["id"]) is None
    assert export_plaintext(project).startswith("thevleetwill")


def test_retag_sets_language_of_untagged_detected_cleartext(create_project, dispatch_example):
    project = create_project(dispatch_example)
    old_hash = project.state["texts"][0]["source"]
    project.apply_edit("replace_source", expected_hash=old_hash, source=dispatch_example.decode())
    assert project.apply_edit("retag", offset=0, language="la") is None
    assert project.get("/export/transcription").startswith("<CLEARTEXT LA Sir,")


def test_untag_span_splits_multiline_tag():
    source = "#CATALOG NAME: x\n<CLEARTEXT IT uno\n1 2\ntre> 3 4\n"
    new_source = untag_span(parse_document(source), source.index("1 2"))
    assert new_source.splitlines()[1:] == ["<CLEARTEXT IT uno>", "1 2", "<CLEARTEXT IT tre> 3 4"]


@given(st.text("ab \n", max_size=40), st.text("ab \n", max_size=40))
def test_mapped_offset_points_to_the_same_character(old_text, new_text):
    offsets = [offset for offset, character in enumerate(old_text) if character.strip()]
    for old_offset, new_offset in map_offsets(offsets, old_text, new_text).items():
        assert old_text[old_offset] == new_text[new_offset]
    assert map_offsets(offsets, old_text, old_text) == {offset: offset for offset in offsets}


def test_key_of_another_family_is_exported_and_takes_no_pins(create_project, letter):
    encryption = decifra.encrypt(letter, language="en", family="vigenere", keyword="lemon")
    project = create_project(encryption.cipher.encode())
    project.apply_edit("settings", language="en", year=1650, family="vigenere")
    assert project.run_job("solve") is None
    assert json.loads(project.get("/export/json"))["family_key"]["keyword"] == "lemon"
    assert "#KEYWORD: lemon" in project.get("/export/key")
    assert "family vigenere has no table" in project.apply_edit("pin", code="A", value="b")
    replace_source(project, f"{encryption.cipher}\n\n")
    assert project.wait_for_job() is None
    assert export_plaintext(project).startswith("mylordicame")
