"""A `decifra serve` process, an HTTP client and a browser, for tests and benchmarks."""

import json
import shutil
import subprocess
import sys
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

_BROWSER_COMMANDS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
# Matches once the page has saved every edit and no job is running.
IDLE_SELECTOR = "body:not(.saving, .importing) #status:not(.busy)"
VIEWPORT = {"width": 1360, "height": 820}

type RequestBody = bytes | dict[str, Any] | list[str] | None  # a dict or a list is sent as JSON


def find_browser() -> str | None:
    """Return the path of an installed Chromium, Chrome or Edge, or None."""
    return next(filter(None, map(shutil.which, _BROWSER_COMMANDS)), None)


class ServerProcess:
    """Serves the projects in `directory` on a free port, until `kill` is called."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        options = ["--port", "0", "--no-browser", "--projects", str(directory)]
        command = [sys.executable, "-m", "decifra", "serve", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().strip()
        url_parts = urlsplit(self.url)
        self.port, self.token = url_parts.port, url_parts.query.removeprefix("token=")

    def kill(self) -> None:
        """Kill the server, and wait until its worker, which shares its output, has exited too."""
        if self.process.poll() is None:
            self.process.kill()
            self.process.communicate()

    def send_request(
        self,
        method: str,
        path: str,
        body: RequestBody = None,
        headers: dict[str, str] | None = None,
    ) -> tuple[int, bytes]:
        """Return the response's status and body. The token is sent unless `headers` replaces it."""
        default_headers = {"Authorization": f"token {self.token}"}
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
            default_headers["Content-Type"] = "application/json"
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, path, body, default_headers | (headers or {}))
            response = connection.getresponse()
            return response.status, response.read()


class ProjectClient:
    """Creates a project from the transcription `data`, and edits it as the front end does.

    The methods that change the project return the error message, or None on success.
    """

    def __init__(self, server: ServerProcess, data: bytes, file_name: str = "letter.txt") -> None:
        self.server = server
        status, body = server.send_request("POST", f"/api/projects?file={file_name}", data)
        assert status == HTTPStatus.OK, body
        self.view = json.loads(body)
        self.path = f"/api/projects/{self.view['name']}"

    @property
    def state(self) -> dict[str, Any]:
        return self.view["state"]

    def get(self, suffix: str = "") -> str:
        """Return the body of the response for the project's path followed by `suffix`."""
        _, body = self.server.send_request("GET", self.path + suffix)
        return body.decode()

    def post(self, route: str, body: RequestBody = b"", extra_query: str = "") -> str | None:
        path = f"{self.path}/{route}?revision={self.view['revision']}{extra_query}"
        status, response_body = self.server.send_request("POST", path, body)
        if status != HTTPStatus.OK:
            return json.loads(response_body)["error"]
        self.view = json.loads(response_body)
        return None

    def apply_edit(self, kind: str, **fields: object) -> str | None:
        return self.post("edits", {"kind": kind, **fields})

    def add_file(self, file_name: str, data: bytes, text_id: str | None = None) -> str | None:
        """Upload `data` as "Add files" does while the text `text_id` is displayed."""
        query = {"role": "text", "file": file_name} | ({"text": text_id} if text_id else {})
        return self.post("files", data, f"&{urlencode(query)}")

    def get_text_id(self, text_index: int) -> str:
        return self.state["texts"][text_index]["id"]

    def run_job(self, action: str, **fields: object) -> str | None:
        return self.post("run", {"action": action, **fields}) or self.wait_for_job()

    def wait_for_job(self) -> str | None:
        self.view = json.loads(self.get())
        while job := self.view["job"]:
            self.view = json.loads(self.get(f"?progress_count={job['progress_count']}"))
        return self.view["error"]
