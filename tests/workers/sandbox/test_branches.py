import asyncio

import pytest

from workers.sandbox import ReplayMismatch, SandboxError
from workers.sandbox.inside import landlock

pytestmark = pytest.mark.asyncio(loop_scope="session")

# A replay would draw another token, so only a fork has the same one.
START = "import os, random; token = os.urandom(8).hex(); x = [0]; here = os.getcwd()"
DRAW = "import numpy as np; random.random(), np.random.rand(), np.random.default_rng().random()"


async def test_branches_share_no_variable_or_file_even_when_they_run_at_once(session, show):
    await show(session, START + "; open('note', 'w').write('0')")
    token = await show(session, "token")

    async def grow(number):
        async with await session.branch() as branch:
            code = f"""
import time
x.append({number}); open('only{number}', 'w').close()
for _ in range({60 if number == 1 else 1}): open(here + '/note', 'a').write('{number}'); time.sleep(0.01)
"""
            await show(branch, code)
            assert await show(branch, "token") == token
            assert set(await branch.read_file("note", 100)) == set(f"0{number}".encode())
            return await show(branch, "x, sorted(os.listdir()), os.listdir('..')")

    assert await asyncio.gather(*map(grow, (1, 2, 3))) == [
        f"([0, {n}], ['data.csv', 'note', 'only{n}'], ['work'])" for n in (1, 2, 3)
    ]
    assert await show(session, "x, open('note').read(), len(os.listdir())") == "([0], '0', 2)"


async def test_a_branch_is_confined_and_cannot_read_a_parked_folder(session, data, show):
    await show(session, START)
    async with await session.branch() as branch:
        for path in (repr(str(data)), "'../../0/data.csv'"):
            assert "PermissionError" in (await branch.run(f"open({path})", 30)).error


@pytest.mark.skipif(landlock.abi() < landlock.SIGNALS_ABI, reason="needs Linux 6.12")
async def test_a_branch_that_kills_its_process_group_dies_alone(session, show):
    await show(session, START)
    async with await session.branch() as branch:
        assert "variables" in (await branch.run("os.killpg(0, 9)", 30)).error
    assert await show(session, "x") == "[0]"


async def test_branches_go_to_any_depth_and_outlive_their_parents(session, show, gone):
    await show(session, START + "; os.mkdir('sub'); os.chdir('sub')")
    token = await show(session, "token")
    pids = []
    for depth in range(20):
        pids.append(await show(session, f"x.append(1); open('{depth}', 'w').close(); os.getpid()"))
        parent, session = session, await session.branch()
        await parent.close()
    async with session:
        await gone(*pids)
        assert await show(session, "token") == token
        assert await show(session, "sum(x), len(os.listdir())") == "(20, 20)"


async def test_an_unused_branch_can_be_branched(session, show):
    await show(session, START)
    async with await session.branch() as child, await child.branch() as grandchild:
        assert await show(grandchild, "token") == await show(session, "token")


async def test_generators_go_on_in_a_branch(session, show):
    await show(session, START)
    async with await session.branch() as branch:
        first, second = await show(branch, DRAW), await show(branch, DRAW)
    assert await show(session, DRAW) == first != second


async def test_libraries_that_look_at_their_own_process_work(session, show):
    await show(session, START + "; import psutil; psutil.Process().memory_info()")
    code = """
import threadpoolctl
from sklearn.cluster import KMeans
len(KMeans(2).fit([[0], [1], [9]]).cluster_centers_), bool(threadpoolctl.threadpool_info())
"""
    async with await session.branch() as branch:
        assert await show(branch, code) == await show(session, code) == "(2, True)"


async def test_a_session_with_a_figure_behind_it_is_still_forked(session, show):
    await show(session, START + "; import matplotlib.pyplot as plt; plt.title('parent');")
    async with await session.branch() as branch:
        assert await show(branch, "token") == await show(session, "token")
        cells = [await each.run("plt.title('Quiz $x^2$ jumps');", 30) for each in (branch, session)]
        assert cells[0].figures == cells[1].figures != ()


@pytest.mark.parametrize(
    ("holding", "use", "expected"),
    [
        ("held = open('data.csv', 'rb', 0)", "held.read(3)", "b'a,b'"),
        ("import mmap; held = mmap.mmap(-1, 1)", "held[0] += 1; held[0]", "1"),
        ("import threading; held = threading.Timer(600, int); held.start()", "held.is_alive()", "True"),
        ("import subprocess; held = subprocess.Popen(['sleep', '600'])", "print(held.poll())", "None"),
    ],
)
async def test_cells_are_replayed_where_a_fork_is_unsafe(session, show, holding, use, expected):
    calls = []

    async def paid():
        calls.append(1)
        return 7

    await show(session, f"answer = paid(); {holding}", tools={"paid": paid})
    async with await session.branch() as branch:
        assert await show(branch, use) == await show(session, use) == expected
        assert (await show(branch, "answer"), calls) == ("7", [1])


async def test_a_replay_that_prints_something_else_is_refused(session, show):
    await show(session, START + "; held = open('data.csv'); token")
    async with await session.branch() as branch:
        with pytest.raises(ReplayMismatch):
            await branch.run("x", 30)


async def test_closing_a_running_branch_disturbs_no_other(session, show):
    await show(session, START)
    branches = [await session.branch() for _ in range(3)]
    running = [asyncio.create_task(branch.run("while True: pass", 600)) for branch in branches]
    await asyncio.sleep(0.1)
    for branch in reversed(branches):
        await branch.close()
    assert {type(end) for end in await asyncio.gather(*running, return_exceptions=True)} == {SandboxError}
    assert await show(session, "x, os.listdir()") == "([0], ['data.csv'])"


async def test_a_closed_session_runs_nothing(session):
    await session.close()
    with pytest.raises(SandboxError, match="closed"):
        await session.run("1", 30)
