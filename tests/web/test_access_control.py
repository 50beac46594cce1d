import json
import socket

import pytest

from decifra.errors import DecifraError
from decifra.web.access_control import MAX_UPLOAD_BYTES, Credentials
from decifra.web.server import create_listening_socket


def get_status(server, path, headers=None):
    status, _ = server.send_request("GET", path, headers=headers)
    return status


@pytest.mark.parametrize(
    "path", ["/", "/static/main.js", "/static/interlinear.css", "/api/projects"]
)
def test_every_route_requires_token(server, path):
    for authorization in ("", "token wrong", "token é"):
        assert get_status(server, path, {"Authorization": authorization}) == 403
    assert get_status(server, path) == 200
    assert get_status(server, f"{path}?token={server.token}", {"Authorization": ""}) == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1:1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_host_or_origin_is_rejected_despite_token(server, headers):
    initial_paths = set(server.directory.iterdir())
    status, _ = server.send_request("POST", "/api/projects?file=a", b"1 2 3", headers)
    assert status == 403
    assert set(server.directory.iterdir()) == initial_paths


def test_one_time_token_is_valid_once():
    credentials = Credentials(port=1)
    tokens = ("", credentials.one_time_token, credentials.one_time_token)
    assert [credentials.verify_token(token) for token in tokens] == [False, True, False]


def test_socket_listens_on_loopback_and_port_in_use_is_reported():
    with create_listening_socket(0) as listener:
        host, port = listener.getsockname()
        assert (listener.family, host) == (socket.AF_INET, "127.0.0.1")
        with pytest.raises(DecifraError, match=f"port {port} cannot be used"):
            create_listening_socket(port)


def test_paths_outside_served_directories_are_not_found(server, create_project):
    project_name = create_project(b"1 2 3", file_name="../../outside").view["name"]
    outside_path = server.directory.parent / "outside.decifra"
    outside_path.write_bytes((server.directory / f"{project_name}.decifra").read_bytes())
    absolute_name = str(outside_path.with_suffix(""))
    for name in ("..%2Foutside", "..%5Coutside", "../outside", "%00", absolute_name):
        assert get_status(server, f"/api/projects/{name}") == 404
    for path in ("/static/..%2Fapp.py", "/static/../app.py", "/docs"):
        assert get_status(server, path) == 404


def test_symbolic_link_to_project_is_not_followed(server, create_project, tmp_path):
    project_name = create_project(b"1 2 3").view["name"]
    outside_path = tmp_path / "outside"
    outside_path.write_bytes((server.directory / f"{project_name}.decifra").read_bytes())
    try:
        (server.directory / "link.decifra").symlink_to(outside_path)
    except OSError:
        pytest.skip("this account cannot create symbolic links")
    assert get_status(server, "/api/projects/link") == 404


def test_oversized_upload_is_rejected_before_body_is_read(server):
    headers = {"Content-Length": str(MAX_UPLOAD_BYTES + 1)}
    status, body = server.send_request("POST", "/api/projects?file=a", None, headers)
    assert status == 413
    assert json.loads(body) == {"error": "The upload has 50,000,001 bytes; the limit is 50 MB."}
