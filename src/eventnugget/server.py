"""A detector as a web service."""

import json
from collections.abc import Awaitable, Callable
from typing import Any, Self
from urllib.parse import parse_qs

import anyio
from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eventnugget.display import html
from eventnugget.document import Document, Markup, Realis
from eventnugget.errors import InputError
from eventnugget.formats.corpora import jsonl
from eventnugget.pipeline.detector import Detector
from eventnugget.system.cores import available_cores
from eventnugget.version import __version__

BODY_LIMIT = 5_000_000
BATCH_LIMIT = 10_000
_SMALL_CHARACTERS, _SMALL_DOCUMENTS = 10_000, 100


class InputDocument(BaseModel):
    """Other keys come back unchanged."""

    model_config = ConfigDict(extra="allow", strict=True)
    id: str | int | None = None
    text: str

    def document(self, number: int, markup: Markup | None) -> Document:
        extra = {key: value for key, value in (self.model_extra or {}).items() if key != "nuggets"}
        if isinstance(self.id, int):
            extra["id"] = self.id
        return Document(str(number if self.id is None else self.id), self.text, extra=extra, markup=markup)


class DetectRequest(BaseModel):
    """Give one of `text`, `texts` and `documents`."""

    model_config = ConfigDict(
        extra="forbid", strict=True, json_schema_extra={"examples": [{"text": "Gunmen killed seven."}]}
    )
    text: str | None = None
    texts: list[str] | None = Field(None, max_length=BATCH_LIMIT)
    documents: list[InputDocument] | None = Field(None, max_length=BATCH_LIMIT)
    types: list[str] | None = Field(None, min_length=1)
    realis: list[str] | None = Field(None, min_length=1)
    threshold: float | None = Field(None, ge=0, le=1)
    markup: bool = False

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if [self.text, self.texts, self.documents].count(None) != 2:
            raise ValueError("give exactly one of text, texts and documents")
        return self

    def batch(self) -> list[Document]:
        texts = self.texts or ([] if self.text is None else [self.text])
        given = self.documents or [InputDocument(text=text) for text in texts]
        return [each.document(number, Markup.TAGS if self.markup else None) for number, each in enumerate(given, 1)]


class FoundNugget(BaseModel):
    start: int
    end: int
    text: str
    type: str
    realis: Realis | None = None
    score: float


class FoundDocument(InputDocument):
    """A line of `detect`'s JSON Lines. Offsets count code points."""

    foreign_language: str | None = None
    nuggets: list[FoundNugget]


class FoundBatch(BaseModel):
    documents: list[FoundDocument]


def create_app(detector: Detector) -> FastAPI:
    app = FastAPI(title="eventnugget", version=__version__, redoc_url=None)
    app.add_middleware(_BodyLimit)
    # Large requests wait in a lane of their own, so that however many come, small ones get through.
    small_lane, large_lane = anyio.CapacityLimiter(2 * available_cores()), anyio.CapacityLimiter(2)

    def in_lane(batch: list[Document], work: Callable[[], str]) -> Awaitable[str]:
        is_small = len(batch) <= _SMALL_DOCUMENTS and sum(len(d.text) for d in batch) <= _SMALL_CHARACTERS
        return anyio.to_thread.run_sync(work, limiter=small_lane if is_small else large_lane)

    @app.post("/detect", response_model=FoundDocument | FoundBatch, responses={413: {"description": "Body too large"}})
    async def detect(request: DetectRequest) -> Response:
        """One document for `text`; otherwise `{"documents": [...]}`, in order."""
        batch = request.batch()

        def work() -> str:
            found = detector.pipe(batch, types=request.types, realis=request.realis, threshold=request.threshold)
            records = ",".join("".join(jsonl.line(document)) for document in found)
            return records if request.text is not None else f'{{"documents": [{records}]}}'

        return _json(await in_lane(batch, work))

    @app.get("/health")
    async def health() -> dict[str, Any]:
        manifest = detector.manifest
        model = {"language": manifest.language, "types": manifest.types, "realis": manifest.realis}
        return {"status": "ok", "version": __version__, "model": model}

    @app.api_route("/", methods=["GET", "POST"], response_class=HTMLResponse, include_in_schema=False)
    async def paste_page(request: Request) -> str:
        text = parse_qs((await request.body()).decode(errors="replace")).get("text", [""])[0]
        batch = [Document("Your text", text)] if text else []
        panels = map(html.Panel.of, detector.pipe(batch))
        return await in_lane(batch, lambda: "".join(html.page(panels, title="eventnugget", pasted=text)))

    @app.exception_handler(400)  # a body that is not UTF-8, or nested too deeply to parse
    @app.exception_handler(RequestValidationError)
    @app.exception_handler(InputError)
    async def refuse(request: Request, error: Exception) -> Response:
        # FastAPI's own answer echoes the input, and fails on input that is not valid JSON or Unicode.
        faults = error.errors() if isinstance(error, RequestValidationError) else [{"msg": str(error)}]
        if request.url.path == "/detect" and "json" not in request.headers.get("content-type", ""):
            faults = [{"msg": "the body must be JSON, sent with the header Content-Type: application/json"}]
        detail = [
            {"loc": f.get("loc", ["body"]), "msg": f["msg"], "type": f.get("type", "value_error")} for f in faults[:20]
        ]
        return _json(json.dumps({"detail": detail}), 422)

    return app


def _json(text: str, status: int = 200) -> Response:
    return Response(text.encode(errors="backslashreplace"), status, media_type="application/json")


class _BodyLimit:
    """Counts what arrives, because a chunked body declares no length."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > BODY_LIMIT:
                raise HTTPException(413, f"the body is over {BODY_LIMIT:,} bytes; send the texts in several requests")
            return message

        await self._app(scope, counted, send)
