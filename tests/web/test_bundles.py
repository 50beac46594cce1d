"""One key across several letters: aligning, editing and merging keys, grouping and validation."""

import json
import random

import pytest

import decifra
from decifra.keys import Key, format_key, parse_key

KEY_FILE = """#KEY: original
#CATALOG NAME: Test 1
<NOTE ED Regular elements have 2 digits.>
"""


def get_json(project, suffix):
    return json.loads(project.get(suffix))


@pytest.fixture(scope="module")
def encryption(letter):
    return decifra.encrypt(letter, language="en", homophones="simple", seed=1)


@pytest.fixture
def bundle(create_project, encryption):
    """A project with the two halves of one cipher as its texts."""
    codes = encryption.cipher.split()
    middle = len(codes) // 2
    project = create_project(" ".join(codes[:middle]).encode(), "first.txt")
    project.add_file("second.txt", " ".join(codes[middle:]).encode())
    project.apply_edit("settings", language="en", year=1650)
    return project


def add_key(project, mapping, header=""):
    entries = format_key(Key.from_mapping(mapping)).split("\n", 1)[1]
    assert project.add_file("key.txt", (header + entries).encode()) is None
    return project.state["keys"][-1]["id"]


def set_plaintext(project, text_index, encryption):
    text = project.state["texts"][text_index]
    plaintext = "".join(map(encryption.key.get, project.get(f"/blobs/{text['source']}").split()))
    assert project.apply_edit("plaintext", text_id=text["id"], plaintext=plaintext) is None


def find_code(encryption, value):
    return next(code for code, code_value in encryption.key.items() if code_value == value)


def test_plaintext_of_one_letter_reads_the_other_and_corrects_the_key(bundle, encryption):
    set_plaintext(bundle, 1, encryption)
    e_code, t_code = find_code(encryption, "e"), find_code(encryption, "t")
    assert bundle.run_job("align", key_id=add_key(bundle, {e_code: "e", t_code: "x"})) is None
    first_result, second_result = get_json(bundle, "/export/json")
    assert first_result["plaintext"].startswith("mylordicametothistown")
    sources = {token["symbol"]: token["source"] for token in first_result["tokens"]}
    assert (sources[e_code], sources[t_code]) == ("key", "plaintext")
    assert f"contradicts {t_code} = x" in second_result["notes"][0]
    assert [row["verdict"] for row in get_json(bundle, "/letters")] == ["read", "read"]


def test_exported_key_keeps_notes_and_doubt_and_gives_the_same_reading(bundle, encryption):
    add_key(bundle, encryption.key, f"{KEY_FILE}9999 - Roma?\n")
    bundle.run_job("decode")
    bundle.apply_edit("pin", code=find_code(encryption, "y"), value="Henry")
    bundle.wait_for_job()
    result = get_json(bundle, f"/export/json?text={bundle.get_text_id(0)}")
    assert "Henry" in result["reading"]
    document = decifra.parse_document(bundle.get("/export/transcription"))
    for export_format in ("key", "key-csv"):
        key = parse_key(bundle.get(f"/export/{export_format}"))
        assert key.notes == ("Regular elements have 2 digits.",)
        assert "Test 1" in [header.value for header in key.headers]
        assert [entry.code for entry in key.entries if entry.is_uncertain] == ["9999"]
        assert decifra.decode(document, key, language="en", year=1650).reading == result["reading"]


def test_exports_record_each_source(bundle, encryption):
    add_key(bundle, {find_code(encryption, "m"): "m", "9999": "Roma"})
    bundle.apply_edit("pin", code=find_code(encryption, "y"), value="y")
    assert bundle.run_job("solve", key_id=bundle.state["keys"][0]["id"]) is None
    bundle.apply_edit("emend", offset=6, value="w")
    tokens = get_json(bundle, "/export/json")[0]["tokens"]
    assert [token["source"] for token in tokens[:4]] == ["key", "pin", "emendation", "search"]
    assert (tokens[2]["confidence"], tokens[2]["original_value"]) == (None, "l")
    sources = {code: source for code, source, *_ in get_json(bundle, "/key-layout")["codes"]}
    assert [sources[token["symbol"]] for token in tokens[:3]] == ["key", "pin", "search"]
    assert parse_key(bundle.get("/export/key")).values["9999"] == ("Roma",)


def test_grid_predicts_empty_cells_and_its_edits_are_pins(create_project):
    project = create_project(b"10 11 12 13 14 15 16 17 99")
    values = {str(code): letter for code, letter in enumerate("abcdefgh", 10) if letter != "d"}
    assert project.apply_edit("assign_codes", values=values) is None
    layout = get_json(project, "/key-layout")["layout"]
    assert (layout["alphabet"][3]["codes"], layout["alphabet"][3]["predicted_codes"]) == (
        [],
        ["13"],
    )
    project.apply_edit("assign_codes", values={"13": "d"}, removed_codes=["10", "99"])
    assert get_json(project, "/export/json")["plaintext"] == "?bcdefgh?"


def test_keys_are_compared_and_merged_with_a_choice_for_each_conflict(create_project):
    project = create_project(b"11 22 33")
    project.apply_edit("assign_codes", values={"11": "a", "22": "b", "33": "c"})
    key_ids = {"first": "current", "second": add_key(project, {"11": "a", "22": "x", "44": "d"})}
    comparison = get_json(project, "/comparison?first={first}&second={second}".format(**key_ids))
    assert (list(comparison["shared"]), comparison["conflicts"]) == (["11"], ["22"])
    assert project.apply_edit("merge_keys", choices={"22": "second"}, **key_ids) is None
    merged_key = parse_key(project.get(f"/blobs/{project.state['keys'][1]['blob']}"))
    assert merged_key.values == {"11": ("a",), "22": ("x",), "33": ("c",), "44": ("d",)}


def test_repair_rules_change_codes_but_not_the_source(create_project):
    project = create_project(b"11 17 2233 11")
    project.apply_edit("settings", boundary="space")
    project.apply_edit("assign_codes", values={"11": "a", "22": "n", "33": "n"})
    assert "malformed" in project.apply_edit("repairs", rules="17")
    assert project.apply_edit("repairs", rules="17=11\n\n2233=22 33\n") is None
    assert get_json(project, "/export/json")["plaintext"] == "aanna"
    assert project.get("/export/transcription") == "11 17 2233 11"


def test_group_opens_as_project_whose_held_out_check_passes(server, bundle, encryption, letter):
    other_cipher = decifra.encrypt(letter, language="en", seed=2).cipher
    bundle.add_file("other.txt", other_cipher.encode())
    for text_index in range(2):
        set_plaintext(bundle, text_index, encryption)
    assert bundle.run_job("group") is None
    (group,) = bundle.state["groups"]
    assert group == [bundle.get_text_id(0), bundle.get_text_id(1)]

    _, body = server.send_request("POST", f"{bundle.path}/copies", group)
    bundle.path = f"/api/projects/{json.loads(body)}"
    assert bundle.run_job("validate") is None
    results = get_json(bundle, f"/blobs/{bundle.state['validation']}")["results"]
    assert [(item["name"], item["passes"]) for item in results] == [
        ("first.txt", True),
        ("second.txt", True),
    ]
    bundle.apply_edit("repairs", rules="1=2")
    assert bundle.state["validation"] is None


def test_each_letter_has_its_own_verdict(bundle, encryption):
    rng = random.Random(1)
    codes = sorted(encryption.key)
    bundle.add_file("noise.txt", " ".join(rng.choices(codes, k=150)).encode())
    add_key(bundle, encryption.key)
    bundle.run_job("decode")
    assert [row["verdict"] for row in get_json(bundle, "/letters")] == ["read", "read", "unsolved"]


def test_pin_does_not_apply_in_a_passage_that_the_key_does_not_read(create_project, encryption):
    codes = random.Random(1).choices(sorted(encryption.key), k=200)
    project = create_project(f"{encryption.cipher}\n{' '.join(codes)}".encode())
    project.apply_edit("settings", language="en", year=1650)
    project.apply_edit("pin", code=find_code(encryption, "e"), value="e")
    add_key(project, encryption.key)
    project.run_job("decode")
    plaintext = get_json(project, "/export/json")["plaintext"]
    assert plaintext.startswith("mylordicame")
    assert set(plaintext[-150:]) == {"?"}
