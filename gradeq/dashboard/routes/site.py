"""Static files, health, and signing in and out."""

from pathlib import Path

from aiohttp import web

from common.errors import StoreUnavailable
from gradeq.dashboard.access import OWNER_COOKIE, REVIEWER_COOKIE, TOKEN, is_owner, is_token, proof, public
from gradeq.dashboard.poller import POLLER
from gradeq.dashboard.replies import json, page

routes = web.RouteTableDef()
_STATIC = {file.name: file for file in (Path(__file__).parent.parent / "static").iterdir()}


@routes.get("/static/{file}")
@public
async def static(request: web.Request) -> web.StreamResponse:
    if not (file := _STATIC.get(request.match_info["file"])):
        raise web.HTTPNotFound
    return web.FileResponse(file, headers={"Cache-Control": "no-cache"})


@routes.get("/healthz")
@public
async def health(request: web.Request) -> web.Response:
    try:
        await request.app[POLLER].cluster()
    except StoreUnavailable:
        return json({"ok": False, "error": "Redis does not answer."}, 503)
    return json({"ok": True})


def _redirect(target: str = "/") -> web.Response:
    local = target.startswith("/") and target[1:2] not in ("/", "\\") and target.isprintable()
    return web.Response(status=303, headers={"Location": target if local else "/"})


@routes.get("/login")
@routes.get("/logout")
@routes.get("/leave")
@public
async def login_page(request: web.Request) -> web.Response:
    """The sign-in page, for a browser that opens a form's address again. It changes nothing."""
    target = request.query.get("next", "/")
    if is_owner(request) or not request.app[TOKEN]:
        return _redirect(target)
    return page(request, "login", target=target)


@routes.post("/login")
@public
async def login(request: web.Request) -> web.Response:
    """Takes the form field `token`, sets the owner's cookie, and goes on to the path `next`."""
    form = await request.post()
    target = str(form.get("next", request.query.get("next", "/")))
    if not is_token(request, str(form.get("token", "")).strip()):
        return page(request, "login", 401, wrong=True, target=target)
    response = _redirect(target)
    secure = request.headers.get("Origin", "").startswith("https:")
    response.set_cookie(OWNER_COOKIE, proof(request.app[TOKEN]), httponly=True, samesite="Lax", secure=secure)
    return response


@routes.post("/logout")
@public
async def logout(request: web.Request) -> web.Response:
    """Signs this browser out. To sign every browser out, change the token."""
    response = _redirect()
    for cookie in (OWNER_COOKIE, REVIEWER_COOKIE):
        response.del_cookie(cookie)
    return response


@routes.post("/leave")
@public
async def leave(request: web.Request) -> web.Response:
    """Makes the browser a stranger again. That opens the dashboard only where it is open to strangers."""
    response = _redirect()
    response.del_cookie(REVIEWER_COOKIE)
    return response
