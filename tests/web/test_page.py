"""End-to-end tests of the workbench in a browser."""

import json
import random
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from playwright.sync_api import expect

import decifra
from benchmarks.workbench_driver import IDLE_SELECTOR, ServerProcess
from decifra.keys import Key, format_key, parse_key

PLAINTEXT = (Path(__file__).parents[2] / "examples/letter-plain.txt").read_text(encoding="utf-8")
MARKUP = "<img src=x onerror=alert(1)>"


def create_upload(name, content, media_type="text/plain"):
    data = content.encode() if isinstance(content, str) else content
    return {"name": name, "mimeType": media_type, "buffer": data}


def paste_transcription(page, source):
    page.fill("#pasted-text", source)
    page.click("text=Open pasted text")
    page.wait_for_selector("#token-grid .token-cell")


def open_files(page, contents_by_name):
    """Create a project from the files, and wait until all have been added."""
    page.set_input_files("#files", [create_upload(*item) for item in contents_by_name.items()])
    page.wait_for_selector("#token-grid .token-cell")
    page.wait_for_selector(IDLE_SELECTOR)


def solve_example(page, title="A dispatch in numbers", language="en"):
    page.click(f"#examples >> text={title}")
    page.select_option("#language", language)
    page.click("#solve")
    page.wait_for_selector("#status.solved")


def locate_token(page, index):
    return page.locator("#token-grid .token-cell").nth(index)


def locate_key_cell(page, value):
    return page.locator(".key-cell", has=page.locator(f".link:text-is('{value}')"))


def read_values(page, token_count):
    """Return the displayed values of the first `token_count` tokens, concatenated."""
    return "".join(page.locator("#token-grid .token-cell i").all_text_contents()[:token_count])


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def download_export(page, export_format):
    page.click("#open-export")
    with page.expect_download() as download:
        page.click(f"#export [name={export_format}]")
    return download.value.path().read_text(encoding="utf-8")


def test_example_is_solved_inspected_and_exported(page):
    solve_example(page)
    assert read_values(page, 12) == "thefleetwill"
    expect(page.locator("#token-grid .cleartext b").first).to_have_text("cleartext en")
    locate_token(page, 3).click()
    expect(page.locator("#symbol-header h2")).to_contain_text("= f")
    expect(page.locator(".alternative").first).to_contain_text("f")
    occurrence_count = int(re.search(r"(\d+) occurrence", page.inner_text("#symbol-header"))[1])
    expect(page.locator(".occurrence")).to_have_count(occurrence_count)
    expect(page.locator(".occurrence").first).to_contain_text("the fleet will")
    open_tab(page, "Reading")
    expect(page.locator("#reading-text")).to_have_value(re.compile("the fleet will not sail"))
    open_tab(page, "Key")
    expect(locate_key_cell(page, "e").locator(".chip")).to_have_count(2)
    open_tab(page, "Frequencies")
    expect(page.locator("#charts .chart")).to_have_count(2)
    expect(page.locator("#analysis")).to_contain_text("homophonic")

    assert "the fleet will not sail" in download_export(page, "text")
    assert parse_key(download_export(page, "key")).values["12"] == ("t",)
    assert download_export(page, "transcription").startswith("<CLEARTEXT EN Sir,")
    assert ElementTree.fromstring(download_export(page, "tei")).tag.endswith("TEI")


def test_report_is_self_contained_and_has_the_same_cells_as_the_page(page, tmp_path):
    solve_example(page, "A recipe in signs", "la")
    assert read_values(page, 6) == "accipe"
    get_cell_markup = "(cells) => cells.slice(0, 100).map((cell) => cell.outerHTML)"
    page_cells = page.eval_on_selector_all(".row .token-cell", get_cell_markup)
    assert {"β", "☉", "Я"} <= set("".join(page_cells))
    report_path = tmp_path / "report.html"
    report_path.write_text(download_export(page, "report"), encoding="utf-8")
    page.goto(report_path.as_uri())
    assert page.eval_on_selector_all(".row .token-cell", get_cell_markup) == page_cells
    assert page.pdf().startswith(b"%PDF")


def test_keyboard_shortcuts_pin_guess_emend_and_undo(page):
    solve_example(page)
    press_key = page.keyboard.press
    for key in ("Escape", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight"):
        press_key(key)
    page.keyboard.type("fleet")
    expect(page.locator("#token-grid .guess-preview")).to_have_count(5)
    press_key("Enter")
    expect(locate_token(page, 7)).to_have_class(re.compile("pinned"))
    press_key("!")
    page.keyboard.type("sl")
    press_key("Enter")
    expect(page.locator("#token-grid .emended")).to_have_text(re.compile("sl$"))
    press_key("Delete")
    expect(page.locator("#token-grid .emended")).to_have_count(0)
    for key, value in (("0", "∅"), ("*", "?")):
        press_key(key)
        expect(page.locator(".cursor.pinned i")).to_have_text(value)
    press_key("Enter")
    page.keyboard.type("Ph")
    press_key("Enter")
    expect(page.locator(".cursor.pinned i")).to_have_text("ph")
    page.wait_for_selector(IDLE_SELECTOR)
    assert read_values(page, 8) == "thephleet"
    for _ in range(6):
        press_key("Control+z")
    expect(page.locator("#token-grid .pinned")).to_have_count(0)
    page.wait_for_selector(IDLE_SELECTOR)
    assert read_values(page, 8) == "thefleet"
    press_key("Control+Shift+z")
    expect(locate_token(page, 7)).to_have_class(re.compile("pinned"))
    page.wait_for_selector(IDLE_SELECTOR)
    press_key(".")
    assert (
        page.locator(".cursor b").text_content()
        == locate_token(page, 3).locator("b").text_content()
    )
    expect(locate_token(page, 3)).not_to_have_class(re.compile("cursor"))
    page.reload()
    expect(locate_token(page, 7)).to_have_class(re.compile("pinned"))
    expect(page.locator("#redo")).to_have_attribute("title", re.compile("emend"))


def test_unsaved_edit_stays_on_screen_when_an_earlier_one_is_answered(page):
    paste_transcription(page, "11 22 33 44 11 22")
    held_requests = []
    page.route("**/edits?*", lambda route: held_requests.append(route))
    locate_token(page, 0).click()
    with page.expect_request("**/edits?*"):
        for key in ("0", "!", "x", "Enter"):
            page.keyboard.press(key)
    expect(page.locator(".cursor.emended")).to_be_visible()
    with page.expect_request("**/edits?*"):  # The emendation is sent once the pin is displayed.
        held_requests[0].continue_()
    assert page.locator(".cursor.emended").count() == 1
    page.keyboard.press("Delete")  # It must remove the emendation, and not the pin.
    page.unroute_all()
    page.wait_for_selector(IDLE_SELECTOR)
    expect(page.locator(".cursor.pinned i")).to_have_text("∅")


def test_line_of_page_xml_is_outlined_on_its_image_and_keeps_its_region(page, gif_image):
    lines = "".join(
        f'<TextLine><Coords points="0,{top} 90,{top} 90,{top + 9}"/>'
        f"<TextEquiv><Unicode>{text}</Unicode></TextEquiv></TextLine>"
        for top, text in ((10, "11 22 33"), (20, "44 55 66"))
    )
    page_xml = (
        '<PcGts><Page imageFilename="scans/1r.jpg" imageWidth="100" imageHeight="50">'
        f"<TextRegion>{lines}</TextRegion></Page></PcGts>"
    )
    open_files(page, {"a.txt": "77 88 99", "b.xml": page_xml})
    page.set_input_files("#files", create_upload("1r.gif", gif_image, "image/gif"))
    expect(page.locator("#message")).to_contain_text("1r.gif as page 1 of b.xml")
    page.select_option("#text", label="b.xml")
    open_tab(page, "Transcription")
    expect(page.locator("#source")).to_have_value(re.compile("44 55 66"))
    for source in ("11 22 37", "44 55 66\n11 22 37"):  # one line is cut and pasted, one is changed
        with page.expect_response("**/edits?*"):
            page.fill("#source", source)
    open_tab(page, "Interlinear")
    page.locator("#token-grid .token-cell", has_text="44").click()
    expect(page.locator("#line-outline polygon")).to_have_attribute("points", "0,20 90,20 90,29")
    page.keyboard.press("0")  # An export needs a value.
    page.wait_for_selector(IDLE_SELECTOR)
    record = json.loads(download_export(page, "json"))
    regions = next(item["regions"] for item in record if item["file"] == "b.xml")
    assert [(item["line"], item["polygon"][0]) for item in regions] == [(1, [0, 20]), (2, [0, 10])]


def test_cleartext_tags_and_segmentation_can_be_corrected(page):
    paste_transcription(page, "1234 5678 1256 3478 zx qq\n7812 5634 1234")
    page.select_option("#boundary", "space")
    expect(page.locator("#token-grid .token-cell")).to_have_count(9)
    locate_token(page, 4).click()
    locate_token(page, 5).click(modifiers=["Shift"])
    page.select_option("#tag-language", "it")
    page.click("#tag")
    expect(page.locator(".cleartext b")).to_have_text("cleartext it")
    page.select_option("#tag-language", "la")
    expect(page.locator(".cleartext b")).to_have_text("cleartext la")
    page.select_option("#boundary", "width:2")
    expect(page.locator("#token-grid .token-cell")).to_have_count(14)
    page.click(".cleartext")
    page.click("#untag")
    expect(page.locator("#token-grid .token-cell")).to_have_count(16)
    open_tab(page, "Transcription")
    expect(page.locator("#source")).to_have_value(re.compile("3478 zx qq"))
    page.fill("#source", "")
    expect(page.locator("#transcription > .save-error")).to_contain_text("no cipher symbols")
    page.fill("#source", "11 22 33")
    open_tab(page, "Interlinear")
    expect(page.locator("#token-grid .token-cell")).to_have_count(3)


def test_search_on_random_tokens_shows_progress_and_stops_unsolved(page):
    rng = random.Random(1)
    paste_transcription(
        page,
        "\n".join(" ".join(str(rng.randrange(10, 70)) for _ in range(30)) for _ in range(60)),
    )
    page.select_option("#language", "en")
    page.select_option("#family", "substitution")
    page.click("#solve")
    page.wait_for_selector("#token-grid .provisional")
    page.keyboard.press("Control+Enter" if page.is_enabled("#stop") else "Escape")
    page.wait_for_selector("#status.unsolved")
    assert read_values(page, 100) == ""
    open_tab(page, "Reading")
    expect(page.locator("#no-reading")).to_be_visible()
    open_tab(page, "Interlinear")
    page.check("#show-best-guess")
    expect(locate_token(page, 0)).to_have_class(re.compile("provisional"))
    assert "Reading</h3>" not in download_export(page, "report")


def test_keys_are_ranked_and_applied_and_plaintext_is_aligned(page):
    correct, incorrect = (decifra.encrypt(PLAINTEXT, language="en", seed=seed) for seed in (1, 2))
    paste_transcription(page, correct.cipher)
    page.select_option("#language", "en")
    open_tab(page, "Decode or align")
    keys = {"wrong.txt": incorrect.key, "right.txt": correct.key}
    page.set_input_files(
        "#key-files",
        [create_upload(name, format_key(Key.from_mapping(key))) for name, key in keys.items()],
    )
    expect(page.locator("#key-list tbody tr")).to_have_count(2)
    page.click("#match")
    expect(page.locator("#key-list tbody tr").first).to_contain_text("right.txt✓ opens it")
    page.get_by_label("Decode with wrong.txt").click()
    expect(page.locator("#status.unsolved")).to_contain_text("does not open")
    assert read_values(page, 6) == ""
    open_tab(page, "Decode or align")
    page.get_by_label("Decode with right.txt").click()
    page.wait_for_selector("#status.read")
    assert read_values(page, 6) == "mylord"
    page.click("#undo")
    page.wait_for_selector("#status.unsolved")
    open_tab(page, "Decode or align")
    page.set_input_files("#plaintext-file", create_upload("plain.txt", PLAINTEXT.encode("utf-16")))
    expect(page.locator("#plaintext")).to_have_value(PLAINTEXT)
    page.click("#align")
    page.wait_for_selector("#status.read")
    assert read_values(page, 6) == "mylord"


def test_uploads_are_escaped_and_rejected_files_change_nothing(page, gif_image):
    drop_file_script = """([name, text]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(
        drop_file_script, [MARKUP, "12 <b>x</b> 34 __proto__ 12 34 12 34 12 34 12 34\n" * 3]
    )
    expect(page.locator("#title")).to_have_value(MARKUP)
    page.select_option("#boundary", "space")
    expect(locate_token(page, 1).locator("b")).to_have_text("<b>x</b>")
    locate_token(page, 3).click()
    page.fill("#pin-value", MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".cursor i")).to_have_text(MARKUP)
    page.set_input_files(
        "#files",
        [
            create_upload("scan.gif", gif_image, "image/gif"),
            create_upload("scan.svg", "<svg/>", "image/svg+xml"),
            create_upload("sheet.xlsx", b"PK\x03\x04\x00\x00\x01\x02\x03"),
            create_upload("second.txt", "12 34 56"),
        ],
    )
    expect(page.locator("#message")).to_contain_text(
        re.compile("sheet.xlsx: .*scan.svg: not a PNG", re.S)
    )
    page.evaluate(f"() => ({drop_file_script})(['huge.txt', new Uint8Array(20_000_001)])")
    expect(page.locator("#message")).to_contain_text("huge.txt: the file is larger than 20 MB")
    expect(page.locator("#images img")).to_have_js_property("naturalWidth", 1)
    expect(page.locator(".cursor i")).to_have_text(MARKUP)
    page.select_option("#text", label="second.txt")
    expect(page.locator("#token-grid .token-cell")).to_have_count(3)
    assert "<img" not in download_export(page, "report")
    page.click(".brand")
    expect(page.locator("#projects a").first).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(1)


def test_concurrent_edit_from_second_tab_is_rejected_and_recoverable(page):
    paste_transcription(page, "11 22 33 44 11 22")
    other_page = page.context.new_page()
    other_page.goto(page.url)
    open_tab(other_page, "Transcription")
    expect(other_page.locator("#source")).to_have_value("11 22 33 44 11 22")
    other_page.route("**/api/projects/*?", lambda route: route.abort())  # polling fails
    open_tab(page, "Transcription")
    page.fill("#source", "11 22 33")
    expect(page.locator("#undo")).to_be_enabled()
    other_page.fill("#source", "55 66")
    expect(other_page.locator("#transcription > .save-error")).to_contain_text("another tab")
    expect(other_page.locator("#source")).to_have_value("55 66")
    other_page.unroute_all()
    expect(other_page.locator("#undo")).to_be_enabled()
    other_page.click("#transcription > .save-error >> text=Save my version")
    expect(page.locator("#message")).to_contain_text("changed in another tab")
    expect(page.locator("#source")).to_have_value("55 66")


def test_long_text_renders_only_rows_near_viewport(page):
    page.set_input_files("#files", create_upload("long.txt", "12 34 56 78 " * 5000 + "99"))
    locate_token(page, 0).click()
    page.keyboard.press("Control+End")
    expect(page.locator(".cursor b")).to_have_text("99")
    expect(page.locator(".cursor")).to_be_in_viewport()
    assert page.locator("#token-grid .token-cell").count() < 3000


def test_double_click_acts_once_and_project_survives_export_and_restart(page, tmp_path):
    page.dblclick("#examples >> text=A stream of digits")
    locate_token(page, 0).click()
    page.keyboard.press("0")
    page.wait_for_selector(IDLE_SELECTOR)
    page.click("#open-export")
    with page.expect_download() as download:
        page.click("#export [name=project]")
    page.click(".brand")
    expect(page.locator("#projects a", has_text="A stream of digits")).to_have_count(1)
    page.set_input_files("#files", create_upload("a, b.c", download.value.path().read_bytes()))
    expect(page.locator("#title")).to_have_value("A stream of digits (2)")
    page.click(".brand")
    page.get_by_label("Remove A stream of digits (2)").dblclick()
    expect(page.locator("#removed-projects li", has_text="A stream of digits")).to_have_count(1)
    page.get_by_label("Restore A stream of digits (2)").click()
    expect(page.locator("#projects a", has_text="A stream of digits")).to_have_count(2)

    shutil.copy(download.value.path(), tmp_path / "copy.decifra")
    for expected_pin in ("∅", "?"):  # the second server shows the edit made in the first
        server = ServerProcess(tmp_path)
        try:
            other_page = page.context.browser.new_page()
            other_page.goto(f"{server.url}#copy")
            expect(other_page.locator("#token-grid .pinned i").first).to_have_text(expected_pin)
            locate_token(other_page, 0).click()
            other_page.keyboard.press("*")
            other_page.wait_for_selector(IDLE_SELECTOR)
            other_page.close()
        finally:
            server.kill()


def test_each_text_shows_its_own_image_and_tabs_fit_beside_it(page, gif_image):
    page.set_viewport_size({"width": 1280, "height": 720})
    open_files(page, {"a.txt": "#IMAGE NAME: 1r.jpg\n11 22 33", "b.txt": "44 55 66"})
    open_tab(page, "Decode or align")
    page.select_option("#text", label="b.txt")
    expect(page.locator("#token-grid b").first).to_contain_text("4")
    page.set_input_files(
        "#files", [create_upload(name, gif_image, "image/gif") for name in ("1r.gif", "x.gif")]
    )
    expect(page.locator("#message")).to_contain_text("Added x.gif as page 1 of b.txt")
    expect(page.locator("#image option")).to_have_text(["x.gif"])
    page.select_option("#text", label="a.txt")
    expect(page.locator("#image option")).to_have_text(["1r.gif"])
    assert len({tab.bounding_box()["y"] for tab in page.get_by_role("tab").all()}) == 1


def test_abandoned_or_empty_input_changes_nothing(page):
    paste_transcription(page, "11 22 33 44 11 22")
    locate_token(page, 0).click()
    for keys in ("Enter x x Escape", "ArrowRight Enter a Enter", "! Enter Escape", "ArrowLeft"):
        for key in keys.split():
            page.keyboard.press(key)
    page.keyboard.type("no")
    expect(page.locator("#guess-error")).to_contain_text("22 is pinned as a")
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("Unpin it first")
    assert read_values(page, 6) == "aa"
    expect(page.locator("#undo")).to_have_attribute("title", "undo: pin 22 as a")


def test_typing_in_text_that_another_tab_removes_is_saved_as_that_text(page):
    open_files(page, {"a.txt": "11 22 33", "b.txt": "44 55 66"})
    open_tab(page, "Transcription")
    expect(page.locator("#source")).to_have_value("11 22 33")
    page.route("**/api/projects/*?", lambda route: route.abort())  # polling fails
    other_page = page.context.new_page()
    other_page.goto(page.url)
    open_tab(other_page, "Transcription")
    other_page.click("#remove-text")
    expect(other_page.locator("#source")).to_have_value("44 55 66")
    page.fill("#source", "11 22 77")
    expect(page.locator("#transcription > .save-error")).to_contain_text("a.txt is not saved")
    page.unroute_all()
    expect(page.locator("#text option")).to_have_text(["b.txt"])
    page.click("#transcription > .save-error >> text=Save my version")
    expect(other_page.locator("#text option")).to_have_text(["b.txt", "a.txt"])
    expect(other_page.locator("#source")).to_have_value("44 55 66")
    other_page.select_option("#text", label="a.txt")
    expect(other_page.locator("#source")).to_have_value("11 22 77")


def test_bundle_becomes_a_key_and_an_edition(page):
    plaintext = PLAINTEXT.replace("merchant", "merchxnt")
    encryption = decifra.encrypt(plaintext, language="en", homophones="simple", seed=1)
    codes = encryption.cipher.split()
    middle = len(codes) // 2
    first_plaintext = "".join(map(encryption.key.get, codes[:middle]))
    open_files(page, {"a.txt": " ".join(codes[:middle]), "b.txt": " ".join(codes[middle:])})
    page.select_option("#language", "en")
    open_tab(page, "Decode or align")
    page.fill("#plaintext", first_plaintext)
    page.click("#align")
    page.wait_for_selector("#status.read")
    expect(page.locator("#source-legend")).to_contain_text("from a known plaintext")

    open_tab(page, "Key")
    locate_key_cell(page, "x").locator(".link").click()
    page.keyboard.type(next(code for code, value in encryption.key.items() if value == "x"))
    page.keyboard.press("Enter")
    expect(locate_key_cell(page, "x").locator(".pinned")).to_have_count(1)
    page.wait_for_selector(IDLE_SELECTOR)
    open_tab(page, "Letters")
    page.click("#letter-list >> text=b.txt")
    page.locator("#token-grid .suspect", has_text="x").click()
    page.click("#scribal-error button")
    expect(page.locator("#token-grid .emended i")).to_have_text("a")

    open_tab(page, "Reading")
    editor = page.locator("#reading-text")
    expect(editor).to_have_value(re.compile("merchant"))
    editor.fill(editor.input_value().replace("merchant", "Merchant{unnamed}"))
    edition = download_export(page, "edition-text")
    assert "Merchant{unnamed}" in edition
    assert "Apparatus" in edition


def test_file_of_unclear_encoding_opens_after_the_user_chooses_one(page):
    page.set_input_files("#files", create_upload("old.txt", "ж я ю ж щ я".encode("cp1251")))
    page.select_option("#encoding", "cp1251")
    page.click("#encoding-dialog >> text=Open")
    expect(locate_token(page, 0).locator("b")).to_have_text("ж")


def test_transposition_is_shown_in_plaintext_order_with_its_own_key(page):
    encryption = decifra.encrypt(PLAINTEXT, language="en", family="columnar", keyword="zebras")
    open_files(page, {"a.txt": encryption.cipher, "key.txt": format_key(encryption.build_key())})
    page.select_option("#language", "en")
    open_tab(page, "Decode or align")
    page.get_by_label("Decode with key.txt").click()
    page.wait_for_selector("#status.read")
    assert read_values(page, 11) == "mylordicame"
    locate_token(page, 0).click()
    expect(page.locator("#symbol-header")).to_contain_text("of the cipher, 1 of the plaintext")
    expect(page.locator("#pin-value")).to_be_disabled()
    open_tab(page, "Key")
    expect(page.locator("#key table")).to_contain_text("columnar")
