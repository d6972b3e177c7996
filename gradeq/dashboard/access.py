"""Who may ask for what. A route is the owner's unless it is marked `public`."""

import hashlib
import hmac
import ipaddress
import re
from typing import TypeVar
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler

from common.store.invitations import Invitation, find_invitation
from gradeq.dashboard.poller import POLLER

H = TypeVar("H", bound=Handler)

TOKEN = web.AppKey("token", str)
OWNER_COOKIE, REVIEWER_COOKIE = "gradeq_owner", "gradeq_reviewer"
_VISITOR_COOKIE = "gradeq_visitor"
"""Where there is no token, a browser that has opened one of the owner's pages is the owner's."""
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_public: set[Handler] = set()


class Refusal(Exception):
    """An answer other than success, with a message for people."""

    def __init__(self, status: int, message: str, reviewing: Invitation | None = None) -> None:
        super().__init__(message)
        self.status, self.reviewing = status, reviewing


def public(handler: H) -> H:
    """Open without the token. The handler shows nothing of any run, or checks a reviewer's link itself."""
    _public.add(handler)
    return handler


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def proof(token: str) -> str:
    """What the cookie holds in the token's place."""
    return hmac.new(token.encode(errors="surrogateescape"), b"gradeq owner", hashlib.sha256).hexdigest()


def is_token(request: web.Request, given: str) -> bool:
    return hmac.compare_digest(proof(given), proof(request.app[TOKEN]))


def is_signed_in(request: web.Request) -> bool:
    token, cookie = request.app[TOKEN], request.cookies.get(OWNER_COOKIE, "")
    return bool(token) and cookie.isascii() and hmac.compare_digest(cookie, proof(token))


def is_owner(request: web.Request) -> bool:
    """Such a client can see the grades, so following a reviewer's link does not confine it."""
    if not request.app[TOKEN]:
        return _VISITOR_COOKIE in request.cookies
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    return is_signed_in(request) or (scheme.lower() == "bearer" and is_token(request, given.strip()))


async def invitation_for(request: web.Request, secret: str) -> Invitation | None:
    if not re.fullmatch("[0-9a-f]{32}", secret):
        return None
    poller = request.app[POLLER]
    await poller.cluster()
    return await find_invitation(poller.store, secret)


def _check_addresses(request: web.Request) -> None:
    """With a token any host name will do: a site that points its own name here gets no cookie."""
    origin = request.headers.get("Origin")
    try:
        host = urlsplit(f"//{request.host}").hostname or ""
        foreign = origin is not None and urlsplit(origin).netloc.lower() != request.host.lower()
    except ValueError:
        raise Refusal(400, "The Host or Origin header is no address.") from None
    if not request.app[TOKEN] and not is_loopback(host):
        raise Refusal(403, "This dashboard answers only as localhost. For other names, set GRADEQ_TOKEN.")
    # Many proxies rewrite Host. The browser's own word does as well, and no page can forge it.
    if foreign and not (request.app[TOKEN] and request.headers.get("Sec-Fetch-Site") == "same-origin"):
        raise Refusal(403, "Requests from other sites are refused. A proxy must pass the Host header on.")


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    _check_addresses(request)
    if request.match_info.handler in _public or is_owner(request):
        return await handler(request)
    if invitation := await invitation_for(request, request.cookies.get(REVIEWER_COOKIE, "")):
        raise Refusal(403, "This browser is in a blind review, and may open nothing else.", invitation)
    if request.app[TOKEN]:
        raise Refusal(401, "This dashboard needs its token: send `Authorization: Bearer TOKEN`.")
    response = await handler(request)
    if response.content_type == "text/html":
        response.set_cookie(_VISITOR_COOKIE, "1", httponly=True, samesite="Lax")
    return response


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
