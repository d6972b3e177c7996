"""How fast the dashboard answers with 100,000 episodes stored and 20 clients open.

    python -m benchmarks.dashboard [--tasks N] [--variants N] [--repeats N] [--seconds S] [--spread MS]

The run's first page is asked for the moment that a new dashboard listens. Its time is the median and the
range of 15 starts.

Then each client holds an event stream and fetches a page after every beat, within 600 ms as live.js does;
with `--spread 0` all fetch at the same instant. Meanwhile a real worker regrades 20 episodes a second and a
reviewer gives a label each second, so that the run never stands still. Exits with 1 if a page's 95th
percentile is over 300 ms.
"""

import argparse
import asyncio
import itertools
import os
import random
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks.harness import parser_for
from common.queues.control import put_episodes
from common.records.episodes import episode_id
from common.records.runs import Run, Variant
from common.records.settings import RunSettings
from common.store.connection import open_connection
from common.store.redis_store import Store
from tests.gradeq.dashboard.made import graded, step, task
from tests.gradeq.dashboard.served import Site

STARTS, CLIENTS, TARGET_MS, RUN = 15, 20, 300, "large"
CODE = "import pandas as pd\n\ntable = pd.read_csv('data.csv')\nprint(table.describe())"
ANSWERS = ["The mean is **3**.\n\nNext, try 12 bins."] * 6 + ["The mean is -3.", "The mean is 8.", "No idea."]


async def fill(store: Store, shape: argparse.Namespace) -> list[str]:
    variants = tuple(Variant(name=f"model-{number}") for number in range(shape.variants))
    await store.save_run(Run(name=RUN, created=time.time(), settings=RunSettings(), variants=variants))
    await store.add_tasks(RUN, map(task, range(shape.tasks)))
    first = step(0, f"I will look.\n```python\n{CODE}\n```", code=CODE, output="mean 3.0 std 2.1\n" * 20)
    kinds, draw = [await graded(task(0), first, answer) for answer in ANSWERS], random.Random(0)
    cells = list(itertools.product(range(shape.tasks), variants, range(shape.repeats)))
    ids = [episode_id(f"t{number}", variant.name, repeat) for number, variant, repeat in cells]
    episodes = (
        draw.choice(kinds).replace(id=name, task_id=f"t{number}", variant=variant.name, repeat=repeat)
        for name, (number, variant, repeat) in zip(ids, cells, strict=True)
    )
    await put_episodes(store, RUN, episodes)
    return ids


def first_page(site: Site, ids: list[str]) -> float:
    site.stop()
    site.start()
    began = time.perf_counter()
    page = site.get(f"/runs/{RUN}").text
    took = time.perf_counter() - began
    if page.count("data-episode") != min(50, len(ids)) or 'class="interval"' not in page:
        raise SystemExit("The first page lacks its episodes or its accuracy.")
    return took


async def measure(
    site: Site, ids: list[str], link: str, seconds: float, spread: int
) -> dict[str, list[float]]:
    times: dict[str, list[float]] = defaultdict(list)
    draw, run = random.Random(0), f"/runs/{RUN}"
    pages = {
        "overview": lambda: "/",
        "list": lambda: f"{run}?page={draw.randint(1, len(ids) // 50)}",
        "filtered list": lambda: f"{run}?result=wrong&outcome=clean&page={draw.randint(1, 50)}",
        "grid": lambda: f"{run}/grid?page={draw.randint(1, 50)}",
        "episode": lambda: f"{run}/episodes/{draw.choice(ids)}",
        "audit": lambda: f"{run}/audit",
        "API list": lambda: f"/api{run}/episodes?disagreement=any&page={draw.randint(1, 50)}",
    }

    async def timed(name: str, path: str, body: object = None) -> aiohttp.ClientResponse:
        began = time.perf_counter()
        response = await http.request("POST" if body else "GET", path, json=body)
        await response.read()
        times[name].append(1000 * (time.perf_counter() - began))
        return response

    async def client(name: str) -> None:
        async with http.get("/live") as stream:
            async for line in stream.content:
                if line.startswith(b"data"):
                    await asyncio.sleep(draw.uniform(0, spread / 1000))
                    await timed(name, pages[name]())

    async def reviewer() -> None:
        code = (await (await http.get(f"/api{link}")).json())["next"]
        while True:
            await timed("review", f"{link}/items/{code}?quick=true")
            labelled = await timed("label", f"/api{link}/items/{code}", {"correct": True})
            code = (await labelled.json())["next"]
            await asyncio.sleep(1)

    async def regrade(store: Store) -> None:
        while True:
            some = {"run": RUN, "statuses": {"graded": True}, "episodes": draw.sample(ids, 4)}
            await store.connection.script("requeue", some)
            await asyncio.sleep(0.2)

    session = aiohttp.ClientSession(site.url, raise_for_status=True, cookie_jar=aiohttp.DummyCookieJar())
    async with (
        session as http,
        open_connection(site.redis.url, 30) as connection,
        asyncio.TaskGroup() as group,
    ):
        clients = map(client, itertools.islice(itertools.cycle(pages), CLIENTS))
        running = [group.create_task(work) for work in (*clients, reviewer(), regrade(Store(connection)))]
        await asyncio.sleep(seconds)
        for work in running:
            work.cancel()
    return times


def main() -> int:
    parser = parser_for(__doc__)
    for name, default in {"tasks": 1000, "variants": 4, "repeats": 25, "seconds": 30, "spread": 600}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    shape = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        try:
            ids = site.store(lambda store: fill(store, shape))
            low, median, high = np.percentile([first_page(site, ids) for _ in range(STARTS)], (0, 50, 100))
            print(f"{len(ids):,} episodes. The first page took {median:.2f} s ({low:.2f} to {high:.2f}).")
            site.gradeq.worker("grading")
            site.post(f"/api/runs/{RUN}/audits", size=500)
            link, server = site.link(RUN, "reviewer", "audit"), psutil.Process(site.process.pid)
            site.get(link)
            server.cpu_percent()
            times = asyncio.run(measure(site, ids, link, shape.seconds, shape.spread))
            print(f"Server: {server.cpu_percent():.0f}% of a core and {server.memory_info().rss >> 20} MB.")
        finally:
            site.close()
    print(f"The machine's load was {os.getloadavg()[0]:.1f}, on {os.cpu_count()} cores.")
    print(f"{'page':15}{'requests':>9}{'median':>9}{'95%':>9}{'slowest':>9}  (ms)")
    for name, own in (times | {"all": list(itertools.chain(*times.values()))}).items():
        print(f"{name:15}{len(own):9}" + "".join(f"{ms:9.0f}" for ms in np.percentile(own, (50, 95, 100))))
    return int(any(np.percentile(own, 95) > TARGET_MS for own in times.values()))


if __name__ == "__main__":
    sys.exit(main())
