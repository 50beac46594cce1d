import json
import unicodedata

import pytest

import decifra
from decifra.keys import KEY_FORMATS, Key, format_key


def count_items(project):
    return [len(project.state[collection]) for collection in ("texts", "keys", "images")]


def list_image_locations(project):
    names = {text["id"]: text["name"] for text in project.state["texts"]}
    return [(names[image["text_id"]], image["page"]) for image in project.state["images"]]


@pytest.mark.parametrize("key_format", KEY_FORMATS)
def test_key_in_any_format_is_added_as_key(create_project, key_format):
    project = create_project(b"11 22 33")
    content = format_key(Key.from_mapping({"11": "a", "22": "b", "33": "c"}), key_format)
    assert project.add_file("upload", content.encode()) is None
    assert count_items(project) == [1, 1, 0]


@pytest.mark.parametrize("content", [b"11,22,33\n44,55,66\n", b"11,22\n33,44\n", b"11 - 22 - 33"])
def test_delimited_cipher_is_added_as_text(create_project, content):
    project = create_project(b"11 22 33")
    assert project.add_file("cipher.csv", content) is None
    assert count_items(project) == [2, 0, 0]


def test_image_is_recognized_whatever_its_role(create_project, gif_image):
    project = create_project(b"11 22 33")
    assert project.post("files", gif_image, "&role=key&file=scan") is None
    assert count_items(project) == [1, 0, 1]


def test_ordinary_language_becomes_plaintext_of_the_text_that_it_names(create_project, letter):
    project = create_project(b"11 22 33", "r1.txt")
    project.add_file("r19.txt", b"44 55 66")
    assert project.add_file("r19-plain.txt", letter.encode()) is None
    assert [bool(text["plaintext"]) for text in project.state["texts"]] == [False, True]
    assert "has one already" in project.add_file("r19 b.txt", f"{letter} and so on".encode())


def test_images_are_assigned_by_header_then_file_name_then_displayed_text(
    create_project, gif_image
):
    source = b"#IMAGE NAME: 1r.png - 1v.png\n#IMAGE NAME: 1r.png\n11 22\n#IMAGE NAME : 1v .png\n33"
    project = create_project(source, "r19.txt")
    project.add_file("r198.txt", b"44 55 66")
    for name in ("1V.JPG", "1r.png", "r19_cover.gif", "other.gif", "another.gif", "9r.gif"):
        assert project.add_file(name, gif_image, project.get_text_id(1)) is None
    project.add_file("late.txt", b"#IMAGE NAME: 9r\n77 88")
    assert list_image_locations(project) == [
        *(("r19.txt", page) for page in (2, 1, 3)),
        *(("r198.txt", page) for page in (1, 2)),
        ("late.txt", 1),
    ]
    project.apply_edit("remove", collection="texts", item_id=project.get_text_id(0))
    assert count_items(project) == [2, 0, 3]


def test_match_stores_a_ranking_for_each_text(create_project, letter):
    encryptions = [decifra.encrypt(letter, language="en", seed=seed) for seed in (1, 2)]
    project = create_project(encryptions[0].cipher.encode())
    project.add_file("second.txt", encryptions[1].cipher.encode())
    project.apply_edit("settings", language="en", year=1650)
    for encryption in encryptions:
        project.add_file("key.txt", format_key(Key.from_mapping(encryption.key)).encode())
    assert project.run_job("match") is None
    for text, key in zip(project.state["texts"], project.state["keys"], strict=True):
        entries = json.loads(project.get(f"/blobs/{text['ranking']}"))["entries"]
        assert [entry["key_id"] for entry in entries if entry["opens"]] == [key["id"]]


def test_table_of_tokens_is_a_cipher_and_keeps_its_codes(create_project):
    project = create_project(b"11 22 33")
    rows = "".join(f"1,{symbol},a\n" for symbol in ["1", "23", "456"] * 10)
    assert project.add_file("tokens.csv", f"line,symbol,value\n{rows}".encode()) is None
    sheet = json.loads(project.get(f"/blobs/{project.state['texts'][1]['sheet']}"))
    assert [symbol for symbol, _ in sheet["symbols"]] == ["1", "23", "456"]


def test_tei_file_is_stored_as_its_text(create_project):
    tei = (
        b'<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><body><p>11 22 33</p></body></text></TEI>'
    )
    assert create_project(tei, "a.xml").get("/export/transcription").split() == ["11", "22", "33"]


def test_plaintext_with_decomposed_accents_is_recognized(create_project, letter):
    project = create_project(b"11 22 33")
    text = unicodedata.normalize("NFD", letter.replace("governor", "Gouverneur général à Mâcon"))
    assert project.add_file("plain.txt", text.encode()) is None
    assert project.state["texts"][0]["plaintext"]
