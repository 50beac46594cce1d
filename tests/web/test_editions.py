"""The reading edited as a text, and the edition's exports."""

import io
import json
import zipfile

import pytest

import decifra
from decifra.keys import Key, format_key

SOURCE = b"11 22 33 44\n<CLEARTEXT EN and so>\n55 22 66\n"
VALUES = {"11": "r", "22": "o", "33": "m", "44": "a", "55": "u", "66": "s"}


@pytest.fixture
def project(create_project):
    """A project whose pins read "roma and so uos"."""
    project = create_project(SOURCE)
    project.apply_edit("settings", boundary="space")
    project.apply_edit("assign_codes", values=VALUES)
    return project


def get_reading(project):
    return json.loads(project.get("/reading"))


def revise_reading(project, new_text, base=None):
    return project.apply_edit("revise_reading", reading=new_text, base=base)


def test_text_edits_outlast_changes_of_key_and_source(project):
    assert revise_reading(project, "Roma[m], And so{sic} vos.") is None
    assert project.state["texts"][0]["emendations"] == {}
    project.apply_edit("pin", code="22", value="i")
    for source in (b"55 22 66\n", b"66\n" + SOURCE):  # two lines are cut, and put back
        old_hash = project.state["texts"][0]["source"]
        project.apply_edit("replace_source", expected_hash=old_hash, source=source.decode())
    assert get_reading(project)["text"] == "sRima[m],\nAnd so{sic}\nvis."


def test_changed_letter_is_an_emendation_of_its_token_until_typed_back(project):
    revise_reading(project, "rosa and so uos")
    assert project.state["texts"][0]["emendations"] == {"6": {"symbol": "33", "value": "s"}}
    assert "rosa" in get_reading(project)["apparatus"][0]
    revise_reading(project, "roma and so uos")
    assert project.state["texts"][0]["emendations"] == {}


def test_change_of_key_during_typing_creates_no_emendation(project):
    base = get_reading(project)["base"]
    project.apply_edit("pin", code="22", value="i")
    assert revise_reading(project, "Roma and so uos", base) is None
    assert get_reading(project)["text"] == "Rima\nand so\nuis"
    assert "edited elsewhere" in revise_reading(project, "roma, and so uos", base)


def test_invalid_markup_is_rejected_with_its_line(project):
    assert "line 1" in revise_reading(project, "roma [and so uos")


def test_each_edition_format_has_the_edits(server, project):
    revise_reading(project, "Rosa and so uos{a note}")
    for export_format in ("edition-html", "edition-text", "tei"):
        assert "a note" in project.get(f"/export/{export_format}")
    _, data = server.send_request("GET", f"{project.path}/export/edition-docx")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        assert any(b"a note" in archive.read(name) for name in archive.namelist())


def test_scribal_error_is_flagged_until_emended(create_project, letter):
    encryption = decifra.encrypt(
        letter.replace("governor", "govxrnor"), language="en", homophones="simple", seed=1
    )
    project = create_project(encryption.cipher.encode())
    project.apply_edit("settings", language="en", year=1650)
    project.add_file("key.txt", format_key(Key.from_mapping(encryption.key)).encode())
    project.run_job("decode")
    errors = json.loads(project.get("/queries/scribal_errors"))
    (error,) = [error for error in errors if error["value"] == "x"]
    assert error["correction"] == "e"
    offsets = json.loads(project.get(f"/blobs/{project.state['texts'][0]['sheet']}"))["offsets"]
    project.apply_edit("emend", offset=offsets[error["token"]], value="e")
    assert error not in json.loads(project.get("/queries/scribal_errors"))
