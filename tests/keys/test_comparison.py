import json

import pytest
from typer.testing import CliRunner

from decifra import DecifraError, compare
from decifra.cli import app
from decifra.keys import parse_key, read_key

FIRST = {"9": "V", "10": "e", "11": "t", "12": "?", "13": ["s", "z"], "14": "", "15": "1"}
SECOND = {"9": "u", "10": "é", "11": "r", "12": "king", "13": "s", "15": "2", "100": "_"}


def test_compare_assigns_each_code_to_one_group():
    comparison = compare(FIRST, SECOND)
    assert comparison.shared == {"9": ["V"], "10": ["e"]}
    assert comparison.only_first == {"14": [""]}
    assert comparison.only_second == {"12": ["king"], "100": [" "]}
    assert comparison.conflicts == ["11", "13", "15"]
    assert comparison.conflict_values["11"] == {"first": ["t"], "second": ["r"]}


def test_merge_marks_disputed_values_as_uncertain():
    key = compare(FIRST, SECOND).merge()
    assert (key.values["9"], key.values["11"], key.values["12"]) == (("V",), ("t", "r"), ("king",))
    uncertain = {entry[:2] for entry in key.entries if entry.is_uncertain}
    assert uncertain == {("11", "t"), ("11", "r"), ("13", "z"), ("15", "1"), ("15", "2")}


@pytest.mark.parametrize(
    ("prefer", "expected"),
    [
        ("first", [("t",), ("s", "z")]),
        ("second", [("r",), ("s",)]),
        ({"11": "second", "13": "first"}, [("r",), ("s", "z")]),
    ],
)
def test_merge_resolves_conflicts_by_preference(prefer, expected):
    key = compare(FIRST, SECOND).merge(prefer)
    assert [key.values["11"], key.values["13"]] == expected
    assert set(key.values) == {*FIRST, *SECOND}


def test_merge_rejects_unknown_preference():
    with pytest.raises(DecifraError, match=r"prefer must be.*got 'both'"):
        compare(FIRST, FIRST).merge("both")


def test_merge_keeps_headers_of_both_keys():
    first = parse_key("#KEY: one\n#LANGUAGE: IT\n1 - a\n2 - b\n")
    second = parse_key("#KEY: two\n#LANGUAGE: IT\n3 - c\n4 - d\n")
    assert [header.value for header in compare(first, second).merge().headers] == [
        "one",
        "IT",
        "two",
    ]


def test_compare_command_prints_conflicts_and_saves_merged_key(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("code,value\n1,a\n2,b\n")
    (tmp_path / "b.csv").write_text("code,value\n2,c\n3,d\n")
    runner, command = CliRunner(), ["compare", "a.csv", "b.csv"]
    assert json.loads(runner.invoke(app, [*command, "--json"]).stdout)["conflicts"] == ["2"]
    command += ["--save-key", "merged.csv", "--prefer", "second"]
    assert "2  b in the first, c in the second" in runner.invoke(app, command).stdout
    assert read_key("merged.csv").values == {"1": ("a",), "2": ("c",), "3": ("d",)}
    assert "exists" in str(runner.invoke(app, command).exception)
    result = runner.invoke(app, ["compare", "a.csv", "absent.csv", "--json"])
    assert (result.exit_code, json.loads(result.stdout)["file"]) == (1, "absent.csv")
