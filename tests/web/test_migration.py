"""Projects of format 1 open with all their content and history."""

import shutil
from pathlib import Path

import pytest

from decifra.web.downloads import export_project
from decifra.web.state import KeyRanking
from decifra.web.store import ProjectStore

STORED_DIRECTORY = Path(__file__).parents[1] / "stored"


@pytest.fixture
def store(tmp_path):
    for path in STORED_DIRECTORY.glob("*.decifra"):
        shutil.copy(path, tmp_path)
    return ProjectStore(tmp_path)


def is_unmodified(store, name):
    paths = (directory / f"{name}.decifra" for directory in (store.directory, STORED_DIRECTORY))
    return len({path.read_bytes() for path in paths}) == 1


def test_pins_reading_and_history_are_kept(store):
    with store.open_project("version-1") as project:
        assert project.read_state().pins == {"12": "t"}
        assert b"sleet will not sail" in export_project(project, "text", None)
        assert project.get_history_label("undo") == "emend one 00"


def test_images_ranking_and_plaintext_move_to_their_texts(store):
    with store.open_project("version-1-bundle") as project:
        state = project.read_state()
        first_text, second_text = state.texts
        assert [(image.text_id, image.page) for image in state.images] == [
            (second_text.id, 1),
            (None, None),
        ]
        ranking = project.read_model(KeyRanking, first_text.ranking)
        assert [(entry.key_id, entry.opens) for entry in ranking.entries] == [
            (state.keys[0].id, True)
        ]
        assert ranking.is_text_unknown
        assert first_text.plaintext is None
        assert project.read_text(second_text.plaintext).startswith("lks freely")
        assert export_project(project, "text", second_text.id).startswith(b"xks freely")


def test_every_step_is_kept_and_a_text_has_one_id_in_all(store):
    with store.open_project("version-1-bundle", write=True) as project:
        project.navigate_history("redo")
        states = [project.read_state()]
        while project.get_history_label("undo"):
            project.navigate_history("undo")
            states.append(project.read_state())
    assert len(states) == 11
    assert states[0].pins
    assert len({state.texts[0].id for state in states}) == 1
    assert [state.key == state.keys[0] for state in states if state.method == "decode"] == [True]


def test_listing_does_not_modify_a_file(store):
    assert {entry["title"] for entry in store.list_projects()} == {"letter", "first"}
    assert is_unmodified(store, "version-1")


def test_read_only_project_is_migrated_in_memory(store, monkeypatch):
    monkeypatch.setattr("decifra.web.store.os.access", lambda *_: False)
    with store.open_project("version-1-bundle") as project:
        assert project.read_state().texts[1].plaintext
    assert is_unmodified(store, "version-1-bundle")
