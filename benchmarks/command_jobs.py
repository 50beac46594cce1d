"""Each job that `benchmarks.commands` measures, as a command, an API call and a request."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple

import decifra
from benchmarks.command_inputs import FAMILY_KEYWORDS, HINTS, LETTER_COUNT
from benchmarks.workbench_driver import ProjectClient, ServerProcess

type Request = Callable[[ProjectClient], object]  # returns an error, if any

_HINT_OPTIONS = "--language de --year 1750"
_KEY = "keys/key.txt"
_LETTERS = [f"letter-{index}.txt" for index in range(LETTER_COUNT)]
_PLAINTEXTS = [f"letter-{index}-plain.txt" for index in range(LETTER_COUNT)]
_PAIR_ARGUMENTS = " ".join([*_LETTERS, *(f"--plaintext {path}" for path in _PLAINTEXTS)])


class Job(NamedTuple):
    """One job in its three forms. Each runs in the directory of its inputs."""

    command_line: str
    call_api: Callable[[], object]
    send_request: Request | None = None
    # The project that the request gets. Making it is not measured.
    files: tuple[str, ...] = ("cipher.txt",)
    plaintexts: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()
    uses_hints: bool = True
    is_decoded: bool = False

    def create_project(self, server: ServerProcess) -> ProjectClient:
        project = ProjectClient(server, Path(self.files[0]).read_bytes(), self.files[0])
        errors = [project.add_file(path, Path(path).read_bytes()) for path in self.files[1:]]
        errors += [
            project.post("files", Path(path).read_bytes(), f"&role=key&file={Path(path).name}")
            for path in self.keys
        ]
        errors += [
            project.apply_edit(
                "plaintext", text_id=project.get_text_id(index), plaintext=_read_text(path)
            )
            for index, path in enumerate(self.plaintexts)
        ]
        if self.uses_hints:
            errors.append(project.apply_edit("settings", **HINTS))
        errors.append(project.run_job("decode") if self.is_decoded else project.wait_for_job())
        if error := next(filter(None, errors), None):
            raise RuntimeError(error)
        return project


def _read_text(path: str = "text.txt") -> str:
    return Path(path).read_text("utf-8")


def _create_job_request(action: str) -> Request:
    return lambda project: project.run_job(action)


def _send_get_request(project: ProjectClient, suffix: str) -> str | None:
    status, body = project.server.send_request("GET", project.path + suffix)
    return None if status == HTTPStatus.OK else body.decode()


def _request_comparison(project: ProjectClient) -> str | None:
    first, second = (key["id"] for key in project.state["keys"])
    return _send_get_request(project, f"/comparison?first={first}&second={second}")


def _create_solve_job(path: str) -> Job:
    return Job(
        f"solve {path} {_HINT_OPTIONS}",
        lambda: decifra.solve(path, **HINTS),
        _create_job_request("solve"),
        files=(path,),
    )


def _create_decode_job(path: str, key: str) -> Job:
    return Job(
        f"decode {path} --key {key} {_HINT_OPTIONS}",
        lambda: decifra.decode(path, key, **HINTS),
        _create_job_request("decode"),
        files=(path,),
        keys=(key,),
    )


def _create_edition_job(file_format: str, export_format: str) -> Job:
    """Return the job that takes the source text as the edited one, and saves its edition."""

    def export_edition() -> bytes:
        decoding = decifra.decode("cipher.txt", _KEY, **HINTS)
        edition = decifra.create_edition(decoding, text_file="edited.txt")
        return decifra.export_edition(edition, file_format)

    return Job(
        f"edition cipher.txt --key {_KEY} --text edited.txt {_HINT_OPTIONS} "
        f"--format {file_format} --output edition --overwrite",
        export_edition,
        lambda project: (
            project.apply_edit("revise_reading", reading=_read_text("edited.txt"))
            or _send_get_request(project, f"/export/{export_format}")
        ),
        keys=(_KEY,),
        is_decoded=True,
    )


JOBS = {
    "solve": _create_solve_job("cipher.txt"),
    "solve-unhinted": Job(
        "solve cipher.txt",
        lambda: decifra.solve("cipher.txt"),
        _create_job_request("solve"),
        uses_hints=False,
    ),
    "solve-nomenclator": _create_solve_job("nomenclator.txt"),
    "solve-bundle": Job(
        f"solve {' '.join(_LETTERS)} --same-key {_HINT_OPTIONS}",
        lambda: decifra.solve_together(_LETTERS, **HINTS),
        _create_job_request("solve"),
        files=tuple(_LETTERS),
    ),
    **{f"solve-{family}": _create_solve_job(f"{family}.txt") for family in FAMILY_KEYWORDS},
    "decode": _create_decode_job("cipher.txt", _KEY),
    "decode-nomenclator": _create_decode_job("nomenclator.txt", "nomenclator-key.txt"),
    "decode-vigenere": _create_decode_job("vigenere.txt", "vigenere-key.txt"),
    "repair": Job(
        f"decode misread.txt --key {_KEY} --repair rules.txt {_HINT_OPTIONS}",
        lambda: decifra.decode(
            decifra.repair("misread.txt", _read_text("rules.txt")), _KEY, **HINTS
        ),
        lambda project: (
            project.apply_edit("repairs", rules=_read_text("rules.txt"))
            or project.run_job("decode")
        ),
        files=("misread.txt",),
        keys=(_KEY,),
    ),
    "match": Job(
        "match cipher.txt --keys keys",
        lambda: decifra.match("cipher.txt", "keys"),
        _create_job_request("match"),
        keys=(_KEY,),
        uses_hints=False,
    ),
    "group": Job(
        f"match {' '.join(_LETTERS)}",
        lambda: decifra.group_letters(_LETTERS),
        _create_job_request("group"),
        files=tuple(_LETTERS),
    ),
    "align": Job(
        "align cipher.txt --plaintext text.txt",
        lambda: decifra.align("cipher.txt", "text.txt"),
        lambda project: (
            project.apply_edit("plaintext", plaintext=_read_text()) or project.run_job("align")
        ),
        uses_hints=False,
    ),
    "align-bundle": Job(
        f"align {_PAIR_ARGUMENTS} --language de",
        lambda: decifra.align_together(_LETTERS, _PLAINTEXTS, language="de"),
        _create_job_request("align"),
        files=tuple(_LETTERS),
        plaintexts=tuple(_PLAINTEXTS),
    ),
    "validate": Job(
        f"validate {_PAIR_ARGUMENTS} {_HINT_OPTIONS}",
        lambda: decifra.validate(_LETTERS, _PLAINTEXTS, **HINTS),
        _create_job_request("validate"),
        files=tuple(_LETTERS),
        plaintexts=tuple(_PLAINTEXTS),
    ),
    "compare": Job(
        f"compare {_KEY} nomenclator-key.txt",
        lambda: decifra.compare(_KEY, "nomenclator-key.txt"),
        _request_comparison,
        keys=(_KEY, "nomenclator-key.txt"),
    ),
    "key": Job(
        "key nomenclator-key.txt",
        lambda: decifra.lay_out_key("nomenclator-key.txt"),
        lambda project: _send_get_request(project, "/key-layout"),
        files=("nomenclator.txt",),
        keys=("nomenclator-key.txt",),
        is_decoded=True,
    ),
    "edition-html": _create_edition_job("html", "edition-html"),
    "edition-docx": _create_edition_job("docx", "edition-docx"),
    "edition-tei": _create_edition_job("tei", "tei"),
    "analyse": Job(
        "analyse cipher.txt",
        lambda: decifra.analyse("cipher.txt"),
        lambda project: _send_get_request(project, "/queries/analyse"),
    ),
    "detect": Job(
        "detect mixed.txt",
        lambda: decifra.detect("mixed.txt"),
        lambda project: ProjectClient(project.server, Path("mixed.txt").read_bytes()).view["error"],
    ),
    "evaluate": Job("evaluate tagged.txt", lambda: decifra.evaluate(["tagged.txt"])),
    "encrypt": Job("encrypt text.txt", lambda: decifra.encrypt(_read_text())),
    "encrypt-nomenclator": Job(
        f"encrypt text.txt --profile table {_HINT_OPTIONS}",
        lambda: decifra.encrypt(_read_text(), profile="table", **HINTS),
    ),
    "train": Job(
        "train text.txt --language de --output user.model --overwrite",
        lambda: decifra.train(["text.txt"], language="de", output="user.model", overwrite=True),
    ),
    "convert": Job("convert cipher.txt --to plain", lambda: decifra.convert("cipher.txt", "plain")),
    "convert-docx": Job(
        "convert cipher.docx --to plain",
        lambda: decifra.convert("cipher.docx", "plain"),
        lambda project: project.add_file("cipher.docx", Path("cipher.docx").read_bytes()),
    ),
}
