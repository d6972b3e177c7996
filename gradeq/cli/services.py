"""Commands that run a worker or the demo, and that check a worker or this machine."""

import sys
from typing import Annotated, Any, Literal

import typer

from common.errors import GradeqError
from gradeq.cli import options
from gradeq.cli.options import ConfigFile, Out, Redis, command

Pool = Literal["agent", "grading", "verifier"]


@command()
async def demo(
    cluster: Annotated[
        bool, typer.Option("--cluster", help="Start no workers: leave the work to those that are running.")
    ] = False,
    out: Out = None,
    redis: Redis = None,
) -> int:
    """Run bundled tasks with a scripted model.

    It needs no key. It explains the misses too.
    """
    from gradeq.demo.run import run_demo

    return await run_demo(out, redis, cluster=cluster)


@command()
async def health(
    pool: Annotated[Pool, typer.Argument(help="The worker's pool.")],
    redis: Redis = None,
) -> int:
    """Check for a live worker on this machine.

    It exits with 0 if one is getting its heartbeats to Redis, else with 1.
    """
    import socket

    import psutil

    from gradeq.connect import read_status

    host = socket.gethostname()
    try:
        workers = (await read_status(redis, timeout=2)).workers
    except GradeqError as error:
        # Not the status of bad input, which Docker reserves.
        print(error)
        return 1
    for worker in workers:
        is_here = worker.id.startswith(f"{host}-{worker.pid}-") and psutil.pid_exists(worker.pid)
        if is_here and worker.pool == pool and worker.alive:
            print(f"The {pool} worker {worker.id} is alive: {len(worker.jobs)} of {worker.slots} slots busy.")
            return 0
    print(f"No {pool} worker on {host} is sending heartbeats.")
    return 1


@command(options.WORKER, options.ENDPOINT)
async def worker(
    pool: Annotated[Pool, typer.Argument(help="The queue to work on.")],
    config: ConfigFile = None,
    redis: Redis = None,
    assigned: Annotated[bool, typer.Option("--assigned", hidden=True)] = False,
    **flags: Any,
) -> None:
    """Work on the `agent`, `grading` or `verifier` queue.

    SIGTERM lets it finish what it holds. Ctrl-C hands everything back.
    """
    from gradeq.config import load_config
    from gradeq.runner.local_workers import Assignment
    from gradeq.runner.worker_process import serve

    assignment = Assignment.model_validate_json(sys.stdin.readline()) if assigned else None
    settings = assignment.settings if assignment else load_config(config, flags).worker
    await serve(pool, settings, redis, assignment)


@command({"model": options.MATRIX["model"]}, options.ENDPOINT, options.WORKER)
async def doctor(config: ConfigFile = None, redis: Redis = None, **flags: Any) -> int:
    """Check Redis, the sandbox, agents and models.

    It says how to fix each fault.
    """
    from gradeq.config import load_config
    from gradeq.console.terminal import out, plain
    from gradeq.runner.doctor import examine

    findings = await examine(load_config(config, flags), redis)
    for finding in findings:
        colour = {"ok": "green", "warning": "yellow", "failed": "red"}[finding.level]
        out.print(f"{finding.level:8}", style=colour, end="")
        out.print(plain(f"{finding.subject}: {finding.message}"))
    return int(any(finding.level == "failed" for finding in findings))
