import shutil
from pathlib import Path

import pytest

DEMO_DIRECTORY = Path(__file__).parents[2] / "examples" / "study"
PERIODS = "[periods]\nearly = [1400, 1499]\nlate = [1800, 1899]\n"
DEFAULT_SETTINGS = {
    "corpus": '"corpus.jsonl"',
    "language": '"en"',
    "lengths": "[200]",
    "homophones": '["simple"]',
    "orders": "[3]",
    "ciphers": "3",
    "max_steps": "20_000",
}


@pytest.fixture
def write_study(tmp_path):
    """Return a function that writes a small study. An override of None omits that setting."""
    shutil.copy(DEMO_DIRECTORY / "corpus.jsonl", tmp_path)

    def write_settings(tables=PERIODS, **overrides):
        lines = [
            f"{name} = {value}\n" for name, value in (DEFAULT_SETTINGS | overrides).items() if value
        ]
        (tmp_path / "small.toml").write_text("".join(lines) + tables, encoding="utf-8")
        return tmp_path / "small.toml"

    return write_settings
