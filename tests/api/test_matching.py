import json
import random
from pathlib import Path

from typer.testing import CliRunner

import decifra
from decifra.cli import app

TEXT = (Path(__file__).parents[2] / "examples" / "letter-plain.txt").read_text(encoding="utf-8")
LETTERS = "".join(filter(str.isalpha, TEXT.lower()))


def create_key(seed):
    codes = random.Random(seed).sample(range(10, 100), 26)
    return dict(zip("abcdefghijklmnopqrstuvwxyz", map(str, codes), strict=True))


def test_match_groups_letters_without_keys(tmp_path):
    paths = [str(tmp_path / f"{index}.txt") for index in range(3)]
    half = len(LETTERS) // 2
    for path, seed, text in zip(
        paths, (1, 2, 1), (LETTERS[:half], LETTERS, LETTERS[half:]), strict=True
    ):
        Path(path).write_text(" ".join(map(create_key(seed).get, text)))
    runner = CliRunner()
    lines = runner.invoke(app, ["match", *paths, "--json"]).stdout.splitlines()
    assert [(record["group"], record["ranking"]) for record in map(json.loads, lines)] == [
        (1, []),
        (None, []),
        (1, []),
    ]
    assert f"In no group\n  {paths[1]}" in runner.invoke(app, ["match", *paths]).stdout
    assert decifra.group_letters(paths) == [[0, 2]]
    assert "needs at least 2, got 1" in runner.invoke(app, ["match", paths[0]]).stderr


def test_score_is_positive_for_key_that_opens_noisy_letter():
    key, rng = create_key(1), random.Random(1)
    codes = [
        rng.choice(list(key.values())) if rng.random() < 0.2 else key[letter] for letter in LETTERS
    ]
    document = decifra.parse_document(" ".join(codes))
    values = {code: letter for letter, code in key.items()}
    (key_match,) = decifra.match(document, values, language="en").ranking
    assert key_match._evaluation.score < 0
    assert key_match.opens
    assert key_match.score > 0
