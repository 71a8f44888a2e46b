"""What the page may ask for, and the guards on every request.

A request names keys and values, never a file or a preset: scenarios are loaded from tables alone.
A value that the product refuses is an ordinary answer, `{"error": ...}`, with status 200.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib.resources import files
from typing import Any, Literal, TypeVar

from flask import Flask, Response, abort, request
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from strategies.errors import InputError
from strategies.explore import answers, downloads, form, maps
from strategies.explore.draft import Draft, Step
from strategies.explore.pool import Pool, SupersededError
from strategies.report.document import clean
from strategies.scenario.schema import Scenario

MAX_REQUEST_BYTES = 1_000_000
MAX_STEPS = 2000

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}

Answer = TypeVar("Answer")


class _Ask(BaseModel):
    """The body of every POST. Of two requests from one `page`, the higher `serial` is the newer."""

    model_config = ConfigDict(extra="forbid")
    steps: list[Step] = Field(default=[], max_length=MAX_STEPS)
    page: str = Field(default="", max_length=64)
    serial: int = 0
    x: str = Field(default=form.DEFAULT_AXES[0], max_length=300)
    y: str = Field(default=form.DEFAULT_AXES[1], max_length=300)
    exact: bool = False
    held: list[Step] | None = Field(default=None, max_length=MAX_STEPS)
    finer_than: int = 0
    figure: downloads.Figure = "ranking"
    format: Literal["png", "svg", "pdf"] = "png"


def make_app(scenario: Scenario, pool: Pool, port: int) -> Flask:
    """The application for one scenario, which answers only at this port of this machine."""
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    _add_guards(app, port)
    _add_assets(app)
    _add_answers(app, form.as_opened(scenario), pool)
    return app


def _add_guards(app: Flask, port: int) -> None:
    hosts = [f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost")]

    @app.before_request
    def refuse_other_sites() -> None:
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host not in hosts or origin not in (None, f"http://{host}"):
            abort(403, f"This server answers only its own page, at http://{hosts[0]}/")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def refused(error: InputError) -> dict[str, Any]:
        return {"error": clean(str(error))}

    @app.errorhandler(SupersededError)
    def superseded(_: SupersededError) -> dict[str, Any]:
        return {"superseded": True}


def _add_assets(app: Flask) -> None:
    assets = {file.name: file.read_bytes() for file in (files(__package__) / "assets").iterdir()}

    @app.get("/")
    @app.get("/<name>")
    def asset(name: str = "page.html") -> Response:
        if name not in assets:
            abort(404)
        return Response(assets[name], mimetype=_TYPES.get(name.rpartition(".")[2]))


def _add_answers(app: Flask, opened: answers.Tables, pool: Pool) -> None:
    def tables(steps: list[Step]) -> answers.Tables:
        return Draft(opened, steps).scenario().to_dict()

    def map_of(ask: _Ask) -> maps.MapOf:
        held = None if ask.held is None else tables(ask.held)
        return maps.MapOf(tables=tables(ask.steps), x=ask.x, y=ask.y, exact=ask.exact, held=held)

    def run(ask: _Ask, lane: str, function: Callable[..., Answer], *arguments: Any) -> Answer:
        return pool.run(f"{lane} {ask.page}", ask.serial, partial(function, *arguments))

    def file(content: bytes) -> Response:
        return Response(content, mimetype="application/octet-stream")

    @app.post("/form")
    def fields() -> dict[str, Any]:
        return form.describe(Draft(opened, _ask().steps))

    @app.post("/ranking")
    def ranking() -> dict[str, Any]:
        ask = _ask()
        return run(ask, "ranking", answers.ranking, tables(ask.steps))

    @app.post("/map")
    def picture() -> dict[str, Any]:
        ask = _ask()
        return run(ask, "map", maps.picture, map_of(ask), ask.finer_than)

    @app.post("/scenario")
    def scenario_file() -> Response:
        return file(downloads.scenario(tables(_ask().steps)))

    @app.post("/figure")
    def figure_file() -> Response:
        ask = _ask()
        lane = f"figure {ask.figure}"
        return file(run(ask, lane, downloads.figure, ask.figure, ask.format, map_of(ask)))

    @app.post("/report")
    def report_file() -> Response:
        ask = _ask()
        return file(run(ask, "report", downloads.report, tables(ask.steps)))


def _ask() -> _Ask:
    if not request.is_json:  # Another site's form can send any other type without asking first.
        abort(415)
    try:
        return _Ask.model_validate_json(request.get_data())
    except ValidationError as error:
        problem = error.errors()[0]
        abort(400, f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}")
