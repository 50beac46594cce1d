"""The HTTP routes. They serve the workbench's own front end, and are not a public interface."""

import mimetypes
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.responses import FileResponse, JSONResponse
from starlette.staticfiles import StaticFiles

from decifra.analysis.families import Family
from decifra.api.matching import SCORE_EXPLANATION
from decifra.decoding.results import VALUE_SOURCES
from decifra.documents import extract_text
from decifra.errors import DecifraError
from decifra.files import MAX_FILE_BYTES, EncodingError
from decifra.reports.edition_lists import describe_apparatus_entry
from decifra.reports.interlinear import CONFIDENCE_LEVELS, VALUE_GLYPHS, render_legend
from decifra.reports.sources import SOURCE_DESCRIPTIONS
from decifra.text.languages import LANGUAGES
from decifra.web.access_control import (
    MAX_PROJECT_BYTES,
    MAX_UPLOAD_BYTES,
    PROJECT_IMPORT_PATH,
    AccessControlMiddleware,
    Credentials,
)
from decifra.web.downloads import ExportFormat, export_project
from decifra.web.edited_results import describe_letter
from decifra.web.editions import load_edition
from decifra.web.edits import Edit
from decifra.web.edits.fields import MAX_FIELD_LENGTH
from decifra.web.edits.values import ReadingBase
from decifra.web.guessing import GuessedValue, align_guess
from decifra.web.project import ConflictError, HistoryDirection, NotFoundError
from decifra.web.project_key import PINNABLE_FAMILIES, compare_keys, describe_key_layout
from decifra.web.state import SOURCE_BY_METHOD, ItemId, ProjectState
from decifra.web.tasks import TaskQuery
from decifra.web.uploads import FileRole, add_file, detect_image_type
from decifra.web.workbench import JobRequest, ProjectView, Workbench

_STATIC_DIRECTORY = Path(__file__).with_name("static")
# These override the Windows registry, which may give a script the type text/plain.
_MEDIA_TYPE_BY_SUFFIX = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".txt": "text/plain",
}
_STATUS_BY_ERROR = {
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
    EncodingError: HTTPStatus.UNSUPPORTED_MEDIA_TYPE,
}


async def _read_body(request: Request) -> bytes:
    return await request.body()


type RequestBody = Annotated[bytes, Depends(_read_body)]
type FileName = Annotated[str, Query(alias="file", min_length=1, max_length=300)]
type TextId = Annotated[ItemId | None, Query(alias="text")]


def create_app(workbench: Workbench, credentials: Credentials) -> FastAPI:
    """Return the ASGI application that serves `workbench` to the holder of `credentials`."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(AccessControlMiddleware, credentials=credentials)
    _add_error_handlers(app)
    _add_static_routes(app)
    _add_store_routes(app, workbench)
    _add_write_routes(app, workbench)
    _add_read_routes(app, workbench)
    return app


def _add_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(DecifraError)
    def handle_decifra_error(_: Request, error: DecifraError) -> Response:
        status = _STATUS_BY_ERROR.get(type(error), HTTPStatus.BAD_REQUEST)
        return JSONResponse({"error": str(error)}, status)

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        detail = error.errors()[0]
        message = f"{detail['loc'][-1]}: {detail['msg']}"
        return JSONResponse({"error": message}, HTTPStatus.BAD_REQUEST)


def _add_static_routes(app: FastAPI) -> None:
    for suffix, media_type in _MEDIA_TYPE_BY_SUFFIX.items():
        mimetypes.add_type(media_type, suffix)
    # The page shares the style sheet of the interlinear view with the reports.
    report_styles = ("decifra.reports", "styles")
    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY, packages=[report_styles]))

    @app.get("/")
    async def get_index_page() -> Response:
        return FileResponse(_STATIC_DIRECTORY / "index.html")


def _add_store_routes(app: FastAPI, workbench: Workbench) -> None:
    """Add the routes of the home page."""
    store = workbench.store

    @app.get("/api/config")
    def get_config() -> dict[str, Any]:
        return {
            "languages": {code: language.name for code, language in LANGUAGES.items()},
            "confidence_levels": CONFIDENCE_LEVELS,
            "value_glyphs": VALUE_GLYPHS,
            "legend_html": render_legend(),
            "families": list(Family),
            "pinnable_families": sorted(PINNABLE_FAMILIES),
            "value_sources": VALUE_SOURCES,
            "source_descriptions": SOURCE_DESCRIPTIONS,
            "source_by_method": SOURCE_BY_METHOD,
            "score_explanation": SCORE_EXPLANATION,
            "max_bytes": {
                "text": MAX_FILE_BYTES,
                "key": MAX_FILE_BYTES,
                "image": MAX_UPLOAD_BYTES,
                "project": MAX_PROJECT_BYTES,
            },
            "projects_directory": str(store.directory),
        }

    @app.get("/api/projects")
    def list_projects(is_removed: bool = False) -> list[dict[str, Any]]:
        return store.list_projects(is_removed=is_removed)

    @app.post("/api/projects")
    def create_project(
        file_name: FileName, data: RequestBody, encoding: str | None = None
    ) -> ProjectView:
        title = file_name.removesuffix(".txt")[:MAX_FIELD_LENGTH] or file_name
        state = ProjectState(title=store.create_unique_title(title))
        with store.create_project(state.title) as (name, project):
            label = add_file(project, state, "text", file_name, data, encoding=encoding)
            project.add_step(label, state)
        return workbench.get_view(name)

    @app.post(PROJECT_IMPORT_PATH)
    async def import_project(file_name: FileName, request: Request) -> dict[str, str]:
        with store.create_temporary_path() as path:
            with path.open("xb") as file:  # it may be too large to hold in memory
                async for chunk in request.stream():
                    file.write(chunk)
            return {"name": await run_in_threadpool(store.import_project, path, file_name)}

    @app.delete("/api/projects/{name}")
    def remove_project(name: str) -> None:
        workbench.remove_project(name)

    @app.post("/api/projects/{name}/copies")
    def copy_texts(name: str, text_ids: Annotated[list[ItemId], Body(min_length=1)]) -> str:
        return workbench.copy_texts(name, text_ids)

    @app.post("/api/projects/{name}/restore")
    def restore_project(name: str) -> None:
        store.restore_project(name)


def _add_write_routes(app: FastAPI, workbench: Workbench) -> None:
    """Add the routes that change a project or its job. Each returns the new view."""

    @app.post("/api/projects/{name}/files")
    def upload_file(
        name: str,
        revision: int,
        role: FileRole,
        file_name: FileName,
        data: RequestBody,
        text_id: TextId = None,
        encoding: str | None = None,
    ) -> ProjectView:
        add_upload = partial(
            add_file, role=role, file_name=file_name, data=data, text_id=text_id, encoding=encoding
        )
        return workbench.edit_project(name, revision, add_upload)

    @app.post("/api/projects/{name}/edits")
    def edit_project(name: str, revision: int, edit: Annotated[Edit, Body()]) -> ProjectView:
        return workbench.edit_project(name, revision, edit.apply)

    @app.post("/api/projects/{name}/history/{direction}")
    def navigate_history(name: str, revision: int, direction: HistoryDirection) -> ProjectView:
        return workbench.navigate_history(name, revision, direction)

    @app.post("/api/projects/{name}/run")
    def start_job(name: str, job_request: JobRequest) -> ProjectView:
        return workbench.start_job(name, job_request)

    @app.post("/api/projects/{name}/stop")
    def stop_job(name: str) -> ProjectView:
        return workbench.stop_job(name)


def _add_read_routes(app: FastAPI, workbench: Workbench) -> None:
    """Add the routes that change nothing."""
    store = workbench.store

    @app.post("/api/text")
    def read_plaintext(file_name: FileName, data: RequestBody, encoding: str | None = None) -> str:
        return extract_text(data, file_name, "plaintext", encoding)

    @app.get("/api/projects/{name}")
    def get_project(name: str, progress_count: int | None = None) -> ProjectView:
        return workbench.get_view(name, progress_count)

    @app.get("/api/projects/{name}/blobs/{blob_hash}")
    def get_blob(name: str, blob_hash: str) -> Response:
        with store.open_project(name) as project:
            data = project.read_bytes(blob_hash)
        return Response(data, media_type=detect_image_type(data) or "text/plain")

    @app.get("/api/projects/{name}/guess")
    def preview_guess(
        name: str,
        offset: int,
        words: Annotated[str, Query(max_length=MAX_FIELD_LENGTH)],
        text_id: TextId = None,
    ) -> list[GuessedValue]:
        with store.open_project(name) as project:
            state = project.read_state()
            return align_guess(project, state, state.get_text(text_id), offset, words)

    @app.get("/api/projects/{name}/reading")
    def get_reading(name: str, text_id: TextId = None) -> dict[str, Any]:
        with store.open_project(name) as project:
            state = project.read_state()
            text = state.get_text(text_id)
            edition = load_edition(project, state, text)
        return {
            "text": edition.text,
            "base": ReadingBase(text=text, pins=state.pins),
            "apparatus": list(map(describe_apparatus_entry, edition.apparatus)),
            "unplaced_edit_count": len(edition.unplaced_edits),
        }

    @app.get("/api/projects/{name}/key-layout")
    def get_key_layout(name: str) -> dict[str, Any]:
        with store.open_project(name) as project:
            return describe_key_layout(project, project.read_state())

    @app.get("/api/projects/{name}/comparison")
    def get_key_comparison(name: str, first: str, second: str) -> dict[str, Any]:
        with store.open_project(name) as project:
            return compare_keys(project, project.read_state(), first, second).to_json()

    @app.get("/api/projects/{name}/letters")
    def list_letters(name: str) -> list[dict[str, Any]]:
        with store.open_project(name) as project:
            state = project.read_state()
            return [describe_letter(project, state, text) for text in state.texts]

    @app.get("/api/projects/{name}/queries/{query}")
    def run_query(name: str, query: TaskQuery, text_id: TextId = None) -> Any:
        return workbench.run_query(name, query, text_id)

    @app.get("/api/projects/{name}/export/{export_format}")
    def download_export(name: str, export_format: ExportFormat, text_id: TextId = None) -> Response:
        with store.open_project(name) as project:
            data = export_project(project, export_format, text_id)
        return Response(data, media_type="text/plain")
