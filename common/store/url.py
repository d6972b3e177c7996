"""Read a Redis URL. No message here quotes any of it, since a misplaced password could be in any part.

Besides what redis-py reads, it takes this form, with `rediss` for TLS to both the sentinels and the servers:

    redis+sentinel://[USER]:PASSWORD@HOST[:PORT],.../SERVICE[/DB][?sentinel_username=U&sentinel_password=P]

A server's certificate must hold the name that the sentinels give for it, which is an IP address unless they
have `announce-hostnames yes`. In any form, `?ssl_ca_certs=FILE` names a private authority, and
`?socket_timeout=SECONDS` the silence after which gradeq connects again.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from redis.asyncio.connection import parse_url

from common.errors import InputError

_SENTINEL_URL = re.compile(
    r"(?P<scheme>rediss?)\+sentinel://(?P<user>[^/?#]*@)?(?P<hosts>[^/?#@]+)"
    r"/(?P<service>[^/?#@]+)(?P<db>/\d*)?(?:\?(?P<query>[^#]*))?",
    re.IGNORECASE,
)
_SENTINEL_PORT = 26379
_FORMS = (
    "The Redis URL should look like redis://:PASSWORD@HOST:6379 or "
    "redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/SERVICE, with rediss in place of redis for TLS. "
    "Percent-encode any of @ / ? # & % in a password."
)


@dataclass(frozen=True)
class RedisUrl:
    address: str
    """What messages call the server."""
    scheme: str
    """`redis`, `rediss` or `unix`, with Sentinel or without."""
    options: dict[str, Any] = field(repr=False)
    """The arguments of redis-py's pool. With Sentinel, the host and port are the first sentinel's."""
    service: str = ""
    sentinels: tuple[tuple[str, int], ...] = ()
    sentinel_login: dict[str, str] = field(default_factory=dict, repr=False)


def read_url(url: str) -> RedisUrl:
    try:
        found = _SENTINEL_URL.fullmatch(url.strip())
        return _with_sentinels(found) if found else _plain(url.strip())
    except ValueError:
        raise InputError(_FORMS) from None


def _plain(url: str) -> RedisUrl:
    parts = urlsplit(url)
    names = [pair.partition("=")[0] for pair in parts.query.split("&")]
    # Such an @ ends a password that holds a / ? or #, and whose start would be shown as the address.
    if parts.scheme != "unix" and "@" in "".join([parts.path, parts.fragment, *names]):
        raise ValueError
    options: dict[str, Any] = dict(parse_url(url))
    options.pop("connection_class", None)
    if parts.scheme == "rediss":
        # redis-py 5 would accept a trusted certificate that was made for another host.
        options.setdefault("ssl_check_hostname", True)
    for name in ("ssl_ca_certs", "ssl_certfile", "ssl_keyfile"):
        if name in options and not Path(options[name]).exists():
            raise InputError(f"The file that {name} names in the Redis URL does not exist.")
    return RedisUrl(parts.netloc.rpartition("@")[2] or parts.path, parts.scheme, options)


def _with_sentinels(found: re.Match[str]) -> RedisUrl:
    hosts = found["hosts"].split(",")
    login, rest = {}, []
    for pair in (found["query"] or "").split("&"):
        name, _, value = pair.partition("=")
        if name in ("sentinel_username", "sentinel_password"):
            login[name.removeprefix("sentinel_")] = unquote(value)
        else:
            rest.append(pair)
    first = _plain(f"{found['scheme']}://{found['user'] or ''}{hosts[0]}{found['db'] or ''}?{'&'.join(rest)}")
    address, service = f"{found['hosts']}/{found['service']}", unquote(found["service"])
    return RedisUrl(address, first.scheme, first.options, service, tuple(map(_sentinel, hosts)), login)


def _sentinel(text: str) -> tuple[str, int]:
    parts = urlsplit(f"//{text.strip()}")
    if not parts.hostname:
        raise ValueError
    return parts.hostname, parts.port or _SENTINEL_PORT
