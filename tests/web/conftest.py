import base64
from functools import partial
from importlib.resources import files

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.workbench_driver import VIEWPORT, ProjectClient, ServerProcess, find_browser

TIMEOUT_MS = 240_000  # the first search compiles its kernels


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    server = ServerProcess(tmp_path_factory.mktemp("projects"))
    yield server
    server.kill()


@pytest.fixture
def create_project(server):
    """A function that creates a project from a transcription's bytes, and returns its client."""
    return partial(ProjectClient, server)


@pytest.fixture(scope="session")
def dispatch_example():
    """The bytes of an English homophonic cipher that begins "the fleet will not sail"."""
    return files("decifra.web").joinpath("static/examples/dispatch.txt").read_bytes()


@pytest.fixture(scope="session")
def gif_image():
    """The bytes of an image of one pixel."""
    return base64.b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAUwAOw==")


@pytest.fixture(scope="module")
def browser():
    if not (path := find_browser()):
        pytest.skip("the workbench's page is untested: install Chromium or Chrome")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, server):
    """A tab on the home page. A script error or a request to another server fails the test."""
    context = browser.new_context(viewport=VIEWPORT)
    context.set_default_timeout(TIMEOUT_MS)
    script_errors, requested_urls = [], []
    context.on("weberror", lambda event: script_errors.append(event.error))
    context.on("request", lambda request: requested_urls.append(request.url))
    page = context.new_page()
    page.goto(server.url)
    page.wait_for_selector("#examples button")
    yield page
    context.close()
    assert not script_errors
    allowed_prefixes = (f"http://127.0.0.1:{server.port}/", "blob:", "file:")
    assert not [url for url in requested_urls if not url.startswith(allowed_prefixes)]
