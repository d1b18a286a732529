"""The routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from arcspan import __version__
from arcspan.errors import ArcspanError, LimitError
from arcspan.parser import Parser
from arcspan.server import api, grammars, udpipe
from arcspan.server.guard import Guard, error_response
from arcspan.server.parsing import Parsing
from arcspan.server.settings import Settings
from arcspan.server.workers import Workers

_PAGE = Path(__file__).with_name("page")
_CAUSES = {400: "Bad input", 413: "Past a limit", 422: "A field is wrong", 503: "Busy"}
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": api.Error, "description": cause} for status, cause in _CAUSES.items()
}
_SENTENCES: dict[int | str, dict[str, Any]] = {
    200: {"model": api.Analyses, "content": {name: {} for name in ("text/plain", "text/html", "image/svg+xml")}},
    **_ERRORS,
}


def create_app(parser: Parser, settings: Settings | None = None) -> FastAPI:
    settings = settings or Settings()
    parsing = Parsing(parser, settings)
    grammar_worker = Workers(grammars.grammar_reply, grammars.TRIAL, 1, settings.grammar_seconds)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        parsing.stop()
        grammar_worker.stop()

    # FastAPI's own pages of documentation load scripts from other sites.
    app = FastAPI(title="arcspan", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None)
    app.add_middleware(Guard, settings)
    if settings.origins:
        app.add_middleware(CORSMiddleware, allow_origins=settings.origins, allow_methods=["GET", "POST"])
    for kind in (ArcspanError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _refusal)

    async def answer(job: api.ParseRequest | api.ConvertRequest, request: Request) -> Response:
        reply = await parsing.run(job, len(await request.body()))
        return Response(reply, media_type=api.MEDIA_TYPES.get(job.output, "text/plain"))

    @app.post("/parse", responses=_SENTENCES)
    async def parse(job: api.ParseRequest, request: Request) -> Response:
        """Parse text."""
        return await answer(job, request)

    @app.post("/convert", responses=_SENTENCES)
    async def convert(job: api.ConvertRequest, request: Request) -> Response:
        """Draw trees, or write them in another format, without parsing."""
        return await answer(job, request)

    @app.post("/grammar", responses={200: {"model": grammars.GrammarReply}, **_ERRORS})
    async def grammar(job: grammars.GrammarRequest) -> Response:
        """Parse a sentence with a grammar of your own."""
        return Response(await grammar_worker.run(job), media_type="application/json")

    @app.get("/info")
    async def info() -> api.Info:
        """The version, the model, the kinds of tree that it gives, and the largest request."""
        return api.Info(
            version=__version__, model=settings.model_name, trees=parsing.kinds, max_bytes=settings.max_bytes
        )

    _add_udpipe(app, parsing, settings.model_name)
    _add_page(app)
    return app


def _add_udpipe(app: FastAPI, parsing: Parsing, model: str) -> None:
    async def process(request: Request) -> Response:
        """UDPipe's interface. The reply has model, acknowledgements and result. Errors are plain text."""
        job = udpipe.ProcessJob.from_fields(await udpipe.fields_of(request), model)
        return Response(await parsing.run(job, len(job.data)), media_type="application/json")

    async def models() -> dict[str, Any]:
        """The model, as UDPipe lists it."""
        return {"models": {model: udpipe.STEPS}, "default_model": model}

    fields = {name: {"type": "string", "description": meaning} for name, meaning in udpipe.FIELDS.items()}
    form = {"schema": {"type": "object", "properties": fields, "required": ["data"]}}
    body = {"content": dict.fromkeys(("application/x-www-form-urlencoded", "multipart/form-data"), form)}
    query = [{"name": name, "in": "query", "required": name == "data", "schema": own} for name, own in fields.items()]
    app.post("/process", operation_id="process", openapi_extra={"requestBody": body})(process)
    app.get("/process", operation_id="process_query", openapi_extra={"parameters": query})(process)
    app.get("/models")(models)
    app.post("/models", include_in_schema=False)(models)


def _add_page(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(_PAGE / "index.html")

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return RedirectResponse("./#api")

    app.mount("/page", StaticFiles(directory=_PAGE))


async def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        status, message = 422, "; ".join(map(_field_fault, error.errors()[:5]))
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    else:
        status, message = 413 if isinstance(error, LimitError) else 400, str(error)
    return error_response(request.scope["path"], status, message)


def _field_fault(fault: dict[str, Any]) -> str:
    if fault["type"] == "json_invalid":
        return f"the body is not JSON: {fault['ctx']['error']}, at character {fault['loc'][-1]}"
    field, message = ".".join(map(str, fault["loc"][1:])), fault["msg"].removeprefix("Value error, ")
    if field:
        return f"{field:.100}: {message}"
    return message if fault["type"] == "value_error" else "send a JSON object, with Content-Type: application/json"
