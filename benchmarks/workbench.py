"""The workbench's latencies, measured inside a browser from the key press to the painted frame.

Usage: python -m benchmarks.workbench DATA_DIRECTORY [OPTION...]

`--parts page letters` measures the targets for edits without the whole Copiale, which is slowest.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import batched, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from playwright.sync_api import CDPSession, Page, sync_playwright

from benchmarks.common import print_table
from benchmarks.workbench_driver import IDLE_SELECTOR, VIEWPORT, ServerProcess, find_browser

PARTS = ("page", "letters", "whole")
EDIT_TARGET_MS = 50
FRAME_TARGET_MS = 17
RERUN_TARGET_MS = 1000
OPEN_TARGET_MS = 2000
MAX_OPEN_REPEATS = 3
FIRST_EDITED_TOKEN = 20
MAX_LINES_PER_LETTER = 36  # two pages of the Copiale
SCROLL_STEP_PX = 60
TIMEOUT_MS = 300_000
TOKEN_SELECTOR = "#token-grid .token-cell"

# Sets `window.latencies` to the times from the next key press to the first frame after each
# condition holds, in turn. A condition is a selector, and whether an element must match it.
_RECORD_LATENCIES_SCRIPT = """(conditions) => {
  window.latencies = new Promise((resolve) => addEventListener("keydown", async (event) => {
    const latencies = [];
    for (const [selector, isExpected] of conditions) {
      await new Promise((onMet) => {
        const check = () => Boolean(document.querySelector(selector)) === isExpected && onMet();
        new MutationObserver(check).observe(document.body, { subtree: true, attributes: true });
        check();
      });
      await new Promise((onPainted) => requestAnimationFrame(() => setTimeout(onPainted)));
      latencies.push(performance.now() - event.timeStamp);
    }
    resolve(latencies);
  }, { once: true, capture: true }));
}"""
_MEASURE_FRAMES_SCRIPT = """async ([frameCount, stepPixels]) => {
  const viewport = document.querySelector("#token-grid"), durations = [];
  let previousTime = await new Promise(requestAnimationFrame);
  while (durations.length < frameCount) {
    viewport.scrollTop += stepPixels;
    const time = await new Promise(requestAnimationFrame);
    durations.push(time - previousTime);
    previousTime = time;
  }
  return durations;
}"""


class Measurement(NamedTuple):
    """The samples for one row of the table."""

    description: str
    target_ms: int | None
    samples_ms: list[float]


def measure_key_press(page: Page, shortcut: str, *conditions: tuple[str, bool]) -> list[float]:
    """Press `shortcut`, and return the milliseconds until each of `conditions` has been painted."""
    *modifiers, key = shortcut.split("+")
    for modifier in modifiers:
        page.keyboard.down(modifier)
    page.evaluate(_RECORD_LATENCIES_SCRIPT, conditions)
    page.keyboard.press(key)
    for modifier in modifiers:
        page.keyboard.up(modifier)
    return page.evaluate("() => window.latencies")


def get_page_cpu_time(session: CDPSession) -> float:
    """Return the milliseconds of CPU time of the page's main thread, which exclude any waiting."""
    metrics = session.send("Performance.getMetrics")["metrics"]
    return 1000 * next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def measure_scrolling(page: Page, frame_count: int) -> list[float]:
    """Scroll the text for `frame_count` frames, and return each one's duration in milliseconds."""
    return page.evaluate(_MEASURE_FRAMES_SCRIPT, [frame_count, SCROLL_STEP_PX])


def measure_file_open(page: Page, server: ServerProcess, path: Path) -> float:
    """Create a project from `path`, and return the milliseconds until its tokens are shown."""
    page.goto(server.url)
    page.wait_for_selector("#examples button")
    start_time = time.perf_counter()
    page.set_input_files("#files", path)
    page.wait_for_selector(TOKEN_SELECTOR)
    return 1000 * (time.perf_counter() - start_time)


def measure_reload(page: Page) -> float:
    """Reload the page, and return the milliseconds until its tokens are shown."""
    start_time = time.perf_counter()
    page.reload()
    page.wait_for_selector(TOKEN_SELECTOR)
    return 1000 * (time.perf_counter() - start_time)


def measure_edits(
    page: Page, label: str, rerun_target_ms: int | None, options: argparse.Namespace
) -> Iterator[Measurement]:
    """Solve, pin several codes to their likeliest values, guess words, and undo each edit."""
    page.select_option("#language", options.language)
    page.click("#solve")
    page.wait_for_selector(IDLE_SELECTOR)
    pin_times, rerun_times, undo_times, guess_times = [], [], [], []
    for repeat in range(options.repeats):
        page.locator(TOKEN_SELECTOR).nth(FIRST_EDITED_TOKEN + 3 * repeat).click()
        # A rerun with no target takes seconds, so only the first is awaited. An undo ends the rest.
        awaits_rerun = rerun_target_ms is not None or repeat == 0
        pending_selector = ".saving, .busy" if awaits_rerun else ".saving"
        pin_time, end_time = measure_key_press(
            page, "1", (".cursor.pinned", True), (pending_selector, False)
        )
        pin_times.append(pin_time)
        rerun_times += [end_time] * awaits_rerun
        undo_times += measure_key_press(page, "Control+z", (".cursor.pinned", False))
        page.wait_for_selector(IDLE_SELECTOR)
    for _ in range(options.repeats):
        page.fill("#guess-words", "e")
        page.wait_for_selector(".guess-preview")
        guess_times += measure_key_press(page, "Enter", (".cursor.pinned", True))
        page.click("#undo")
        page.wait_for_selector(IDLE_SELECTOR)
    yield Measurement(f"{label}: a pin shows", EDIT_TARGET_MS, pin_times)
    yield Measurement(f"{label}: a guessed word shows", EDIT_TARGET_MS, guess_times)
    yield Measurement(f"{label}: an undo shows", EDIT_TARGET_MS, undo_times)
    yield Measurement(f"{label}: solved again after a pin", rerun_target_ms, rerun_times)


def measure_during_search(page: Page, options: argparse.Namespace) -> Iterator[Measurement]:
    """Emend and scroll during a search in the wrong language, which uses its whole budget."""
    page.select_option("#language", "hu")
    page.wait_for_selector("#status.busy")
    emend_times = []
    for repeat in range(options.repeats):
        page.locator(TOKEN_SELECTOR).nth(FIRST_EDITED_TOKEN + repeat).click()
        page.fill("#emend-value", "x")
        emend_times += measure_key_press(page, "Enter", (".cursor.emended", True))
    frame_times = measure_scrolling(page, options.frames)
    suffix = "during a search" if page.is_enabled("#stop") else "during a search that ended early"
    yield Measurement(f"Whole Copiale: an emendation shows, {suffix}", EDIT_TARGET_MS, emend_times)
    yield Measurement(
        f"Whole Copiale: a frame of scrolling, {suffix}", FRAME_TARGET_MS, frame_times
    )


def measure_bundle(
    page: Page, server: ServerProcess, path: Path, options: argparse.Namespace
) -> Iterator[Measurement]:
    """Divide the lines of `path` into the letters of one project, and edit the first letter."""
    label = f"{options.letters} letters"
    lines = path.read_text(encoding="utf-8").splitlines(keepends=True)
    line_count = min(len(lines) // options.letters, MAX_LINES_PER_LETTER)
    letters = islice(batched(lines, line_count, strict=False), options.letters)
    uploads = [
        {
            "name": f"letter-{number}.txt",
            "mimeType": "text/plain",
            "buffer": "".join(letter).encode(),
        }
        for number, letter in enumerate(letters, 1)
    ]
    page.goto(server.url)
    page.wait_for_selector("#examples button")
    page.set_input_files("#files", uploads)
    page.wait_for_selector(f"#text option:nth-child({options.letters})", state="attached")
    page.wait_for_selector(IDLE_SELECTOR)
    yield from measure_edits(page, label, None, options)
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    shown_times, saved_times, cpu_times = [], [], []
    for repeat in range(options.repeats):
        page.locator(TOKEN_SELECTOR).nth(FIRST_EDITED_TOKEN + repeat).click()
        page.fill("#emend-value", "x")
        start_cpu_time = get_page_cpu_time(session)
        shown_time, saved_time = measure_key_press(
            page, "Enter", (".cursor.emended", True), (".saving", False)
        )
        cpu_times.append(get_page_cpu_time(session) - start_cpu_time)
        shown_times.append(shown_time)
        saved_times.append(saved_time)
    yield Measurement(f"{label}: an emendation shows", EDIT_TARGET_MS, shown_times)
    yield Measurement(f"{label}: an emendation is saved", None, saved_times)
    yield Measurement(f"{label}: the page's CPU time until then", EDIT_TARGET_MS, cpu_times)
    page.get_by_role("tab", name="Key", exact=True).click()
    cell_times = []
    for _ in range(options.repeats):
        page.click(".key-cell:not(.empty) .link")
        page.fill(".key-cell input", page.input_value(".key-cell input") + " new")
        cell_times += measure_key_press(page, "Enter", (".key-cell .pinned", True))
        page.click("#undo")
        page.wait_for_selector(".key-cell .pinned", state="detached")
        page.wait_for_selector(IDLE_SELECTOR)
    yield Measurement(f"{label}: an edit of the key's grid shows", EDIT_TARGET_MS, cell_times)


def run_measurements(
    page: Page, server: ServerProcess, options: argparse.Namespace
) -> Iterator[Measurement]:
    cipher_directory = options.data_directory / "ciphers" / "solved"
    long_path = cipher_directory / "copiale-p001-098" / "cipher.txt"
    if "page" in options.parts:
        measure_file_open(page, server, cipher_directory / "copiale-p050" / "cipher.txt")
        yield from measure_edits(page, "One page", RERUN_TARGET_MS, options)
    if "letters" in options.parts:
        yield from measure_bundle(page, server, long_path, options)
    if "whole" in options.parts:
        yield from measure_long_text(page, server, long_path, options)


def measure_long_text(
    page: Page, server: ServerProcess, long_path: Path, options: argparse.Namespace
) -> Iterator[Measurement]:
    open_count = min(options.repeats, MAX_OPEN_REPEATS)
    open_times = [measure_file_open(page, server, long_path) for _ in range(open_count)]
    yield Measurement("Whole Copiale: opens from its file", OPEN_TARGET_MS, open_times)
    yield from measure_edits(page, "Whole Copiale", None, options)
    reload_times = [measure_reload(page) for _ in range(open_count)]
    yield Measurement("Whole Copiale: opens again, solved", OPEN_TARGET_MS, reload_times)
    frame_times = measure_scrolling(page, options.frames)
    yield Measurement("Whole Copiale: a frame of scrolling", FRAME_TARGET_MS, frame_times)
    page.evaluate("() => document.querySelector('#token-grid').scrollTo(0, 0)")
    yield from measure_during_search(page, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--repeats", type=int, default=5, help="samples of each edit")
    parser.add_argument("--frames", type=int, default=120, help="samples of scrolling")
    parser.add_argument("--letters", type=int, default=50, help="texts in the largest project")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS, help="the projects")
    parser.add_argument("--language", default="de", help="the language of the two ciphers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        server = ServerProcess(Path(directory))
        try:
            with closing(playwright.chromium.launch(executable_path=find_browser())) as browser:
                page = browser.new_page(viewport=VIEWPORT)
                page.set_default_timeout(TIMEOUT_MS)
                rows = (
                    (description, target_ms or "", round(median(samples)), round(max(samples)))
                    for description, target_ms, samples in run_measurements(page, server, options)
                )
                print_table(["What", "Target, ms", "Median, ms", "Worst, ms"], rows)
        finally:
            server.kill()
    if hasattr(os, "getloadavg"):
        print(f"\nLoad {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
