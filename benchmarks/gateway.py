"""The CPU that the gateway adds to a model call, in the agent worker.

python -m benchmarks.gateway [chat] [responses]

A program's history starts at 20 kB and grows by a tool call and 1 kB of output with each call. The baseline
is the same requests, made by the worker's model client within the limiter and the journal. Each figure is
the difference between long and short episodes, which leaves out the start of the program.
"""

import asyncio
import contextlib
import statistics
import sys
import time

import psutil
from aiohttp import web

from benchmarks.harness import cluster
from common.model.api import Request
from common.model.client import ModelClient
from common.queues.leases import command_job
from common.records.settings import WorkerSettings
from tests.support.model import ScriptedModel
from tests.support.processes import models
from tests.support.streams import call, said

SHORT, LONG, EPISODES, ROUNDS = 2, 22, 8, 3
PROGRAM = """
import http.client, json, os, re, sys
task = sys.stdin.read()
api, calls = re.search(r"Question: (\\w+) (\\d+)", task + "Question: chat 1").groups()
line = http.client.HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
history = [{"role": "system", "content": "".join(f"Rule {n}: be careful.\\n" for n in range(900))}]
history.append({"role": "user", "content": task})
tool = {"name": "python", "parameters": {"type": "object"}}
for number in range(int(calls)):
    output = "".join(f"row {n}   {number}.25   412.5\\n" for n in range(45))
    if api == "chat":
        body = {"messages": history, "tools": [{"type": "function", "function": tool}]}
        line.request("POST", "/v1/chat/completions", json.dumps(body), headers)
        reply = json.load(line.getresponse())["choices"][0]["message"]
        history += [reply, {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": output}]
    else:
        body = {"input": history, "tools": [{"type": "function", **tool}], "stream": True}
        line.request("POST", "/v1/responses", json.dumps(body), headers)
        [item] = json.loads(line.getresponse().read().rpartition(b"data: ")[2])["response"]["output"]
        history += [item, {"type": "function_call_output", "call_id": item["call_id"], "output": output}]
print("The answer is 3.")
"""
CODE = "print(table.groupby('group').mean())\n" * 10


def through_gateway(space, model, worker, api, calls):
    """The worker's CPU seconds for a run."""
    name = f"run-{time.time_ns()}"
    tasks = space.tasks({f"{api} {calls} - what is mean {n}?": 3 for n in range(EPISODES)})
    before = sum(worker.cpu_times()[:2])
    space("submit", tasks, "--name", name, "--agent", "own", "--max-steps", LONG, *models(model))
    while space.status(name).counts["grading"] < EPISODES:
        time.sleep(0.05)
    return sum(worker.cpu_times()[:2]) - before, name


async def direct(store, name, bodies):
    """The CPU seconds of one call, for the same requests."""
    async with (
        contextlib.aclosing(ModelClient(WorkerSettings())) as client,
        command_job(store, await store.run(name), 600) as job,
    ):

        async def converse(seed):
            for body in bodies:
                tools = [tool["function"] for tool in body["tools"]]
                await client.reply(job, "agent", Request("programmer", body["messages"], seed, tools))

        await converse(EPISODES)
        began = time.thread_time()
        await asyncio.gather(*map(converse, range(EPISODES)))
        return (time.thread_time() - began) / EPISODES / len(bodies)


def measure(space, model, worker, api):
    added, totals = [], []
    for _ in range(ROUNDS):
        short, _ = through_gateway(space, model, worker, api, SHORT)
        model.requests.clear()
        long, name = through_gateway(space, model, worker, api, LONG)
        bodies = {request.turn: request.body for request in model.requests if request.turn >= SHORT}
        alone = space.in_store(lambda store: direct(store, name, list(bodies.values())))  # noqa: B023
        totals.append((long - short) / EPISODES / (LONG - SHORT) * 1000)
        added.append(totals[-1] - alone * 1000)
    print(
        f"{api}: the gateway adds {statistics.median(added):.1f} ms ({min(added):.1f} to {max(added):.1f}), "
        f"of {statistics.median(totals):.1f} ms for the whole call"
    )


def main():
    with cluster() as space, contextlib.closing(ScriptedModel()) as model:
        model.intercept = lambda it: web.json_response(
            said(
                "",
                usage={"prompt_tokens": 20_000},
                tool_calls=[call("python", {"code": CODE}, f"c{it.turn}")],
            )
        )
        (space.folder / "agent.py").write_text(PROGRAM)
        agent = {"agents.own.mode": "gateway", "agents.own.command": [sys.executable, "agent.py"]}
        worker = psutil.Process(space.worker("agent", **agent).pid)
        through_gateway(space, model, worker, "chat", SHORT)
        for api in sys.argv[1:] or ("chat", "responses"):
            measure(space, model, worker, api)


if __name__ == "__main__":
    main()
