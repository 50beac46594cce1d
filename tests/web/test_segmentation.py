import threading
from itertools import batched

import decifra
from decifra.documents import parse_document
from decifra.web.state import ProjectState, SegmentedText, StoredReading
from decifra.web.store import ProjectStore
from decifra.web.task_runner import run_task
from decifra.web.tasks import TaskControl, create_task
from decifra.web.uploads import add_file

CODES_PER_LINE = 40


def solve_project(project, state, *, is_rerun):
    task = create_task(project, state, "solve", is_rerun=is_rerun)
    return run_task(task, TaskControl(lambda _: None, threading.Event()))


def test_rerun_after_pin_keeps_mixed_length_segmentation(tmp_path, letter):
    encryption = decifra.encrypt(letter, homophones="simple", seed=1)
    mixed_code_by_code = {
        code: code if index % 3 else f"x{code}" for index, code in enumerate(sorted(encryption.key))
    }
    codes = [mixed_code_by_code[code] for code in encryption.cipher.split()]
    lines = list(batched(codes, CODES_PER_LINE, strict=False))
    delimited_source = "\n".join(map(" ".join, lines))
    undelimited_source = "\n".join(map("".join, lines))

    state = ProjectState(language="en", year=1650)
    with ProjectStore(tmp_path).create_project("stream") as (_, project):
        # Solve the delimited text, and store the result as that of the undelimited one.
        add_file(project, state, "text", "stream", delimited_source.encode())
        first_result = solve_project(project, state, is_rerun=False)
        expected_text = SegmentedText.model_validate_json(first_result.serialized_texts[0][0])
        expected_text.offsets = [
            len("".join(codes[:index])) + index // CODES_PER_LINE for index in range(len(codes))
        ]
        # A new search for the segmentation could not produce this description.
        expected_text.boundary, expected_text.described = "mixed", "the stored rule"
        state.texts[0].source = project.write_blob(undelimited_source)
        state.texts[0].sheet = project.write_blob(expected_text)
        method_result = first_result.method_result.model_copy(update={"boundary": None})
        state.finding = project.write_blob(method_result)
        state.pins = {codes[0]: "q"}
        rerun_result = solve_project(project, state, is_rerun=True)

    text_json, reading_json = rerun_result.serialized_texts[0]
    text = SegmentedText.model_validate_json(text_json)
    assert (text.offsets, text.described) == (expected_text.offsets, expected_text.described)
    assert text.rows[-1].offset == parse_document(undelimited_source).lines[-1].offset
    reading = StoredReading.model_validate_json(reading_json)
    assert "".join(reading.values[index][0] for index in reading.picks).startswith("qylordicaqe")
