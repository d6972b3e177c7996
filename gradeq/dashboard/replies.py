"""What every route needs: pages, JSON in and out, and errors in either form."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from jinja2 import Environment
from markupsafe import Markup, escape
from pydantic import BaseModel, ConfigDict, ValidationError

from common.errors import GradeqError, InputError, StoreUnavailable, findings
from common.records.explanations import CAUSES
from common.store.redis_store import NoSuchRun
from common.store.storage.base import StorageUnavailable
from common.wording import short_names
from gradeq.dashboard.access import REVIEWER_COOKIE, Refusal, is_owner, is_signed_in
from gradeq.monitor.rates import duration, result
from gradeq.report.formats import BLANK, FORMATS, html_templates

MAX_BODY = 2 * 2**20


class Input(BaseModel):
    """A request's body or query. A misspelt field is an error, not a default."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


M = TypeVar("M", bound=Input)


async def body(request: web.Request, kind: type[M]) -> M:
    try:
        return kind.model_validate_json(await request.read() or b"{}")
    except ValidationError as error:
        raise InputError(mistakes(error)) from None


def query(request: web.Request, kind: type[M]) -> M:
    try:
        return kind.model_validate({name: value for name, value in request.query.items() if value})
    except ValidationError as error:
        raise InputError(f"The address is wrong. {mistakes(error)}") from None


def mistakes(error: ValidationError) -> str:
    """A sentence for each field, since whoever filled in a form reads this too."""
    sentences = []
    for field, finding in findings(error):
        subject = f"`{field}`" if field else "The request"
        _, should, rest = finding.partition("should ")
        sentences.append(f"{subject} should {rest}" if should else f"{subject}: {finding}")
    return " ".join(f"{each.rstrip('.')}." for each in sentences)


def json(data: object, status: int = 200) -> web.Response:
    content = orjson.dumps(data, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    return web.Response(body=content, status=status, content_type="application/json")


def _plain(value: Any) -> object:
    return value.model_dump() if isinstance(value, BaseModel) else dict(value)


def png(content: bytes | None) -> web.Response:
    """An agent wrote it, so it is served as an image whatever it holds."""
    if content is None:
        raise Refusal(404, "There is no such figure.")
    headers = {
        "Content-Security-Policy": "default-src 'none'; sandbox",
        "Cache-Control": "private, max-age=3600",
    }
    return web.Response(body=content, content_type="image/png", headers=headers)


def page(request: web.Request, template: str, code: int = 200, /, **values: object) -> web.Response:
    values |= {"url": request.rel_url, "signed_in": is_signed_in(request)}
    text = load_templates().get_template(f"{template}.html").render(values)
    return web.Response(
        body=text.encode(errors="replace"), status=code, content_type="text/html", charset="utf-8"
    )


@web.middleware
async def explain_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (Refusal, GradeqError, web.HTTPClientError) as error:
        refusal = _refusal(request, error)
    if request.path.startswith(("/api/", "/metrics")):
        response = json({"error": str(refusal)}, refusal.status)
    else:
        response = page(
            request, "login" if refusal.status == 401 else "error", refusal.status, refusal=refusal
        )
    if refusal.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _refusal(request: web.Request, error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, web.HTTPRequestEntityTooLarge):
        return Refusal(413, f"A request's body may hold {MAX_BODY // 2**20} MB.")
    if isinstance(error, web.HTTPClientError):
        return Refusal(error.status, f"{error.reason}: {request.method} {request.path}")
    # These messages name runs and addresses, which are not for a reviewer or a stranger.
    confined = REVIEWER_COOKIE in request.cookies and not is_owner(request)
    discreet = confined or request.path.startswith(("/review/", "/api/review/"))
    if isinstance(error, StoreUnavailable):
        away = "The storage" if isinstance(error, StorageUnavailable) else "Redis"
        return Refusal(
            503, f"{away} does not answer. What it has stored is kept." if discreet else str(error)
        )
    if isinstance(error, NoSuchRun):
        return Refusal(404, "This link has been withdrawn." if "secret" in request.match_info else str(error))
    return Refusal(400 if isinstance(error, InputError) else 500, str(error))


def _ticks(message: str) -> Markup:
    """Our messages put commands in backticks."""
    parts = enumerate(message.split("`"))
    return Markup().join(Markup("<code>%s</code>") % part if n % 2 else escape(part) for n, part in parts)


def _or_blank(write: Callable[[Any], str]) -> Callable[[Any], str]:
    return lambda value: BLANK if value is None else write(value)


@cache
def load_templates() -> Environment:
    """All compiled at once, so that no page waits for that."""
    formats = FORMATS | {"duration": duration, "whole": lambda value: f"{value:,.0f}"}
    templates = html_templates(
        "gradeq.dashboard", {name: _or_blank(write) for name, write in formats.items()}
    )
    templates.filters["ticks"] = _ticks
    templates.filters["short_names"] = short_names
    templates.globals["result"] = result
    templates.globals["causes"] = CAUSES
    templates.globals["p"] = templates.get_template("parts.html").module
    for name in templates.list_templates():
        templates.get_template(name)
    return templates
