"""The application, and the process that serves it."""

import asyncio
import gc
import os
import signal
import sys
import tempfile
from pathlib import Path

from aiohttp import web

from common.errors import InputError
from gradeq.connect import connect
from gradeq.console.terminal import say
from gradeq.dashboard import access, replies
from gradeq.dashboard.exports import EXPORTS, Exports
from gradeq.dashboard.poller import POLLER, Poller
from gradeq.dashboard.review_queue import QUEUES
from gradeq.dashboard.routes import TABLES

_TIMEOUT = 2
"""Seconds for which a request waits for Redis. The poll goes on trying for ever."""


def make_app(poller: Poller, exports: Exports, token: str) -> web.Application:
    app = web.Application(
        middlewares=[replies.explain_errors, access.guard], client_max_size=replies.MAX_BODY
    )
    app[POLLER], app[EXPORTS], app[QUEUES], app[access.TOKEN] = poller, exports, {}, token
    replies.load_templates()
    app.on_response_prepare.append(access.add_headers)
    for routes in TABLES:
        app.add_routes(routes)
    return app


async def serve(host: str, port: int, redis: str | None) -> None:
    token = os.environ.get("GRADEQ_TOKEN", "").strip()
    if not token and not access.is_loopback(host):
        raise InputError(
            f"Anyone who can reach {host or 'this machine'} could read and cancel your runs. "
            "Set GRADEQ_TOKEN to a long random secret, or leave out --host."
        )
    # Statistics run in threads, and a page would wait a whole interval for them after each system call.
    sys.setswitchinterval(0.0005)
    # By default the collector would walk a large run's rows again and again while they are read.
    gc.set_threshold(50_000)
    if redis:
        # For the commands that the dashboard runs.
        os.environ["GRADEQ_REDIS_URL"] = redis
    async with connect(redis, _TIMEOUT) as store:
        with tempfile.TemporaryDirectory(prefix="gradeq-dashboard-", ignore_cleanup_errors=True) as scratch:
            poller = Poller(store)
            await _listen(make_app(poller, Exports(poller, Path(scratch)), token), host, port)


async def _listen(app: web.Application, host: str, port: int) -> None:
    poller, runner = app[POLLER], web.AppRunner(app, access_log=None, shutdown_timeout=2)
    await runner.setup()
    polling = asyncio.create_task(poller.keep_up())
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, polling.cancel)
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"Cannot listen on {host}:{port}: {reason}. Change --port or --host.") from None
        address, port = runner.addresses[0][:2]
        shown = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        print(f"http://{f'[{shown}]' if ':' in shown else shown}:{port}/", flush=True)
        signing_in = " Sign in with GRADEQ_TOKEN." if app[access.TOKEN] else ""
        say(f"The dashboard is ready.{signing_in} Ctrl-C stops it.")
        await asyncio.wait([polling])
    finally:
        polling.cancel()
        for channel in (poller.pages, poller.reviewers, poller.scripts):
            channel.close()
        await runner.cleanup()
