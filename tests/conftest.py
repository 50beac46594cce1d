from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="session")
def letter():
    """About 560 letters of English."""
    return (EXAMPLES / "letter-plain.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def dispatch():
    """About 3,500 letters of English, which are enough to solve a nomenclator."""
    return (Path(__file__).parent / "texts" / "dispatch.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def english():
    from decifra.models.registry import find_model

    return find_model("en", 1650)


@pytest.fixture(autouse=True)
def isolate_user_models(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DECIFRA_MODELS", str(tmp_path_factory.mktemp("models")))
