import json
import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from benchmarks.workbench_driver import ProjectClient, ServerProcess
from decifra.errors import DecifraError
from decifra.web.project import NotFoundError
from decifra.web.state import Attachment, ProjectState
from decifra.web.store import FORMAT_VERSION, ProjectStore


def test_edits_and_history_persist_after_server_is_killed(tmp_path):
    server = ServerProcess(tmp_path)
    try:
        client = ProjectClient(server, b"11 22 33")
        client.apply_edit("pin", code="11", value="a")
        client.apply_edit("pin", code="22", value=None)
    finally:
        server.kill()
    with ProjectStore(tmp_path).open_project(client.view["name"], write=True) as project:
        assert project.read_state().pins == {"11": "a", "22": None}
        project.navigate_history("undo")
        assert project.read_state().pins == {"11": "a"}


def test_edit_with_outdated_revision_is_rejected(create_project):
    project = create_project(b"11 22 33")
    outdated_view = project.view
    project.apply_edit("pin", code="11", value="a")
    project.view = outdated_view
    assert "another tab" in project.apply_edit("pin", code="11", value="b")
    assert "another tab" in project.post("history/undo")
    assert json.loads(project.get())["state"]["pins"] == {"11": "a"}


def test_unusable_transcription_creates_no_project_file(server):
    initial_paths = set(server.directory.iterdir())
    status, body = server.send_request("POST", "/api/projects?file=blank.txt", b" \n")
    assert (status, json.loads(body)["error"]) == (400, "blank.txt: the file is empty")
    assert set(server.directory.iterdir()) == initial_paths


def test_add_step_deletes_only_unreferenced_blobs(tmp_path):
    with ProjectStore(tmp_path).create_project("x") as (_, project):
        kept_key, deleted_key = (
            Attachment(name=name, blob=project.write_blob(name)) for name in "ab"
        )
        project.add_step("first", ProjectState(keys=[kept_key]))
        project.add_step("second", ProjectState(keys=[kept_key, deleted_key]))
        project.navigate_history("undo")
        project.add_step("third", ProjectState())
        assert project.read_text(kept_key.blob) == "a"
        with pytest.raises(NotFoundError):
            project.read_text(deleted_key.blob)


def test_newer_and_damaged_files_are_reported_and_not_modified(tmp_path):
    store = ProjectStore(tmp_path)
    with store.create_project("newer") as (name, project):
        project.add_step("first", ProjectState())
    with closing(sqlite3.connect(tmp_path / f"{name}.decifra")) as connection:
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    (tmp_path / "damaged.decifra").write_text("no database")
    errors = {entry["name"]: entry["error"] for entry in store.list_projects()}
    assert "later decifra" in errors[name]
    assert "damaged.decifra" in errors["damaged"]
    with pytest.raises(DecifraError), store.open_project("damaged", write=True):
        pass
    assert (tmp_path / "damaged.decifra").read_text() == "no database"


def list_titles(server, query=""):
    _, body = server.send_request("GET", f"/api/projects{query}")
    return [entry.get("title") for entry in json.loads(body)]


def test_removed_project_is_restored(server, create_project):
    project = create_project(b"11 22 33", "restorable")
    assert server.send_request("DELETE", project.path)[0] == 200
    assert server.send_request("GET", project.path)[0] == 404
    assert "restorable" in list_titles(server, "?is_removed=true")
    assert server.send_request("POST", f"{project.path}/restore")[0] == 200
    assert json.loads(project.get())["state"] == project.state


def test_restoring_never_replaces_a_project_of_the_same_name(tmp_path):
    store = ProjectStore(tmp_path)
    with store.create_project("x") as (name, project):
        project.add_step("first", ProjectState(title="old"))
    path = tmp_path / f"{name}.decifra"
    data = path.read_bytes()
    store.remove_project(name)
    path.write_bytes(data)
    store.restore_project(name)
    assert len(store.list_projects()) == 2


@pytest.mark.parametrize("file_name", ["Kraków, 1627 (v1.2) #3.decifra", "backup.bin"])
def test_exported_project_is_imported_under_any_file_name(server, create_project, file_name):
    project = create_project(b"11 22 33", "exported")
    project.apply_edit("pin", code="11", value="a")
    _, data = server.send_request("GET", f"{project.path}/export/project")
    _, body = server.send_request("POST", f"/api/imported-projects?file={quote(file_name)}", data)
    view = json.loads(server.send_request("GET", f"/api/projects/{json.loads(body)['name']}")[1])
    assert view["state"]["title"].startswith(project.state["title"] + " (")
    assert view["state"] | {"title": ""} == project.state | {"title": ""}
    assert view["undo"] == "pin 11 as a"


def test_project_file_opens_from_the_directory_under_any_name(server, create_project):
    path = server.directory / f"{create_project(b'11 22 33').view['name']}.decifra"
    name = "Kraków, 1627 (v1.2) #3 100%"
    path.rename(path.with_name(f"{name}.decifra"))
    assert server.send_request("GET", f"/api/projects/{quote(name)}")[0] == 200


def test_import_of_damaged_or_foreign_database_leaves_no_file(server, create_project):
    _, data = server.send_request("GET", f"{create_project(b'11 22 33').path}/export/project")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE other (x)")
        foreign_data = connection.serialize()
    initial_paths = set(server.directory.iterdir())
    for body in (data[: len(data) // 2], foreign_data, b""):
        status, response = server.send_request("POST", "/api/imported-projects?file=a.db", body)
        assert (status, json.loads(response)["error"][:5]) == (400, "a.db:")
    assert set(server.directory.iterdir()) == initial_paths


def test_projects_from_files_of_one_name_have_distinct_titles(create_project):
    titles = [create_project(b"11 22 33", "same.txt").state["title"] for _ in range(3)]
    assert titles == ["same", "same (2)", "same (3)"]
