"""Where a run's files go, who can reach them, and when they are freed."""

import asyncio
import hashlib
import random
import shutil
from contextlib import asynccontextmanager, closing

import pytest

from common.errors import GradeqError, InputError
from common.queues import control
from common.queues.deletion import delete
from common.queues.jobs import Job
from common.records.episodes import Episode, Grade, Step, Verdict
from common.records.explanations import Explanation
from common.records.runs import Run, Variant
from common.records.settings import RunSettings
from common.records.tasks import DataFile, Task
from common.store import cleanup
from common.store.files import FileCache
from common.store.redis_store import open_store
from common.store.storage.base import StorageUnavailable
from common.store.storage.locations import StorageSettings
from producer.planning.graders import LONGEST_NAME, MAX_GRADERS
from producer.planning.submit import uploaded
from tests.support.s3 import SECRET, S3Server, s3_environment

DATA = random.Random(0).randbytes(5000)
FILE = DataFile(name="data.csv", sha256=hashlib.sha256(DATA).hexdigest(), size=len(DATA))
PNG = b"\x89PNG of a plot"


def episode(repeat, size=3000, **fields):
    text = random.Random(repeat).randbytes(size).hex()
    step = Step(index=0, kind="task", text=text, verdict=Verdict(score=1, summary=text) if size else None)
    cell = {"id": f"t:v:{repeat}", "task_id": "t", "variant": "v", "repeat": repeat, "seed": 0}
    return Episode(**cell, steps=(step,), **{"status": "graded"} | fields)


def explained(it):
    said = {"step": 0, "quote": "q", "sentence": "s" * 500, "model": "m", "basis": "b"}
    return it.replace(explanation=Explanation(cause="gave_up", episode=it.id, **said))


EPISODES = [episode(0), episode(1, size=0), episode(2)]


def run_record(name):
    data = {FILE.sha256: FILE.name}
    return Run(name=name, created=1, settings=RunSettings(), variants=(Variant(name="v"),), data=data)


async def add_run(store, name):
    async with uploaded(store, name, [FILE], lambda _: iter([DATA])):
        await store.save_run(run_record(name))
    await store.add_tasks(name, [Task(id="t", question="?", truth="1", fingerprint="f", group="g")])
    await store.add_figure(name, "a.png", PNG)
    await control.put_episodes(store, name, EPISODES)


async def assert_whole(store, name):
    assert [each async for each in store.episodes(name)] == EPISODES
    assert await store.figure(name, "a.png") == PNG
    assert b"".join([chunk async for chunk in store.files.get(name, FILE)]) == DATA


def contents(folder):
    """The kind of each object, less the marker and the probe."""
    return sorted(
        file.parent.name.partition("-")[0][:7] for file in folder.glob("*/*/*/**/*") if file.is_file()
    )


@pytest.fixture
def opened(redis_server):
    @asynccontextmanager
    async def open_with(url="", **settings):
        async with open_store(redis_server.url, 30, StorageSettings(url, **settings)) as store:
            store.locations.wait_seconds = 0
            yield store

    return open_with


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "a storage"


@pytest.fixture
async def store(opened, folder):
    async with opened(folder.as_uri()) as store:
        yield store


@pytest.fixture(scope="module")
def _s3():
    with closing(S3Server()) as server:
        yield server


@pytest.fixture
def s3(_s3, monkeypatch):
    _s3.start()
    for name, value in _s3.env.items():
        monkeypatch.setenv(name, value)
    return _s3


def in_redis(client):
    return b"".join(client.dump(key) for key in client.scan_iter())


async def let_time_pass(store, client):
    """Make all cleanup due, and end the grace of what is known to be unused."""
    for key in (b"gq:cleanup", *client.keys("gq:run:*:unused")):
        for member in client.zrange(key, 0, -1):
            client.zadd(key, {member: 0})
    await cleanup.do_what_is_due(store)


async def test_a_bucket_holds_a_run_and_redis_no_credentials(s3, opened, redis_server):
    redis_server.client.config_set("rdbcompression", "no")
    async with opened("s3://gradeq/whole") as store:
        await add_run(store, "r")
    stored = in_redis(redis_server.client)
    assert len(stored) < 4000
    assert b"s3://gradeq/whole" in stored
    assert not any(secret.encode() in stored for secret in (SECRET, s3.env["AWS_ACCESS_KEY_ID"]))
    async with opened() as reader:
        await assert_whole(reader, "r")
        assert await reader.figure("r", "../../../README.txt") is None
        assert await delete(reader, "r") is None
    assert [key.rpartition("/")[2] for key in s3.objects() if key.startswith("whole/")] == ["README.txt"]


async def test_a_large_file_goes_in_parts_and_one_that_fails_leaves_nothing(s3, opened):
    content = random.Random(1).randbytes(2**20) * 9
    file = DataFile(name="big", sha256=hashlib.sha256(content).hexdigest(), size=len(content))

    def changing(_):
        yield content
        raise InputError("big changed while it was being read.")

    async with opened("s3://gradeq/large") as store:
        with pytest.raises(InputError, match="big changed"):
            async with uploaded(store, "r", [file], changing):
                pass
        assert not [key for key in s3.objects() if key.startswith("large/") and "/files/" in key]
        async with uploaded(store, "r", [file], lambda _: iter([content])):
            await store.save_run(run_record("r"))
        assert b"".join([chunk async for chunk in store.files.get("r", file)]) == content


async def test_a_bucket_out_of_reach_says_why(s3, opened, monkeypatch, model):
    async with opened("s3://gradeq/reach") as store:
        await add_run(store, "r")
    async with opened("s3://no-such-bucket") as store:
        with pytest.raises(StorageUnavailable, match="there is no such bucket"):
            await add_run(store, "other")

    async def problem():
        async with opened() as reader:
            return await reader.locations.problem("r")

    assert await problem() is None
    s3.stop()
    assert "does not answer" in await problem()
    s3.start()
    # The scripted model stands in for a metadata service that has no role to give.
    monkeypatch.setenv("AWS_METADATA_ENDPOINT", f"http://127.0.0.1:{model.port}")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    assert "it needs AWS_ACCESS_KEY_ID" in await problem()


async def test_a_run_on_a_server_of_your_own_is_not_looked_for_at_amazon(s3, opened, monkeypatch):
    async with opened("s3://gradeq/own") as store:
        await add_run(store, "r")
    monkeypatch.setattr("common.store.storage.s3.Bucket._open", lambda _: pytest.fail("it made a client"))
    for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.delenv(name)
    async with opened() as reader:
        problem = await reader.locations.problem("r")
    assert f"{s3.env['AWS_ENDPOINT_URL']}, so set AWS_ENDPOINT_URL" in problem


@pytest.mark.parametrize(
    ("url", "endpoint", "advice"),
    [
        ("s3://key:hunter2@bucket/evals", "", "takes no credentials"),
        ("s3://key:a/hunter2@bucket", "", "takes no credentials"),
        ("s3://bucket?secret=hunter2", "", "takes no credentials"),
        ("s3://bucket", "http://key:hunter2@127.0.0.1:1", "Keys go in"),
        ("s3://127.0.0.1:9000/bucket", "", "goes in AWS_ENDPOINT_URL"),
        ("s3://bucket/../up", "", "s3://BUCKET/FOLDER"),
        ("file://key:hunter2@host/folder", "", "whole path"),
        ("file://relative/folder", "", "whole path"),
        ("/no/scheme", "", "file:///FOLDER"),
        ("gs://key:hunter2@bucket", "", "file:///FOLDER"),
    ],
)
async def test_a_wrong_url_is_refused_and_not_repeated(opened, monkeypatch, url, endpoint, advice):
    for name, value in s3_environment(endpoint or "http://127.0.0.1:1").items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=advice) as refusal:
        async with opened(url):
            pass
    assert "hunter2" not in str(refusal.value)


async def test_a_run_keeps_its_storage_under_another_url(store, opened, folder, tmp_path):
    await add_run(store, "r")
    before = contents(folder)
    async with opened((tmp_path / "other").as_uri()) as other:
        await add_run(other, "r")
        await assert_whole(other, "r")
    assert not (tmp_path / "other").exists()
    assert set(contents(folder)) == set(before) == {"figures", "records", FILE.sha256[:7]}


async def test_an_empty_folder_is_not_the_storage_and_a_moved_one_is(store, opened, folder, tmp_path):
    await add_run(store, "r")
    moved = folder.rename(tmp_path / "moved")
    folder.mkdir()
    async with opened(folder.as_uri()) as elsewhere:
        for each in (store, elsewhere):
            assert "is not the one that holds the files" in await each.locations.problem("r")
            with pytest.raises(StorageUnavailable):
                await each.episode("r", "t:v:0")
            with pytest.raises(StorageUnavailable):
                await add_run(each, "new")
    assert not list(folder.iterdir())
    async with opened(moved.as_uri()) as there:
        await assert_whole(there, "r")


async def test_a_copy_of_the_home_folder_leaves_the_original_alone(opened, tmp_path):
    async with opened(home=tmp_path / "original", private=True) as store:
        await add_run(store, "r")
    before = contents(tmp_path / "original")
    shutil.copytree(tmp_path / "original", tmp_path / "copy")
    async with opened(home=tmp_path / "copy", private=True) as store:
        await assert_whole(store, "r")
        await delete(store, "r")
    assert contents(tmp_path / "copy") == []
    assert contents(tmp_path / "original") == before != []


@pytest.mark.parametrize("kept", [-1, 1])
async def test_a_damaged_object_is_named_and_never_read_as_a_result(store, folder, kept):
    await add_run(store, "r")
    for file in folder.glob("*/runs/*/records/*"):
        file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(GradeqError, match=r"records/\w+ is missing or damaged") as failure:
        await store.episode("r", "t:v:2")
    assert not isinstance(failure.value, StorageUnavailable)


@pytest.mark.parametrize("outside", [True, False])
async def test_a_data_file_goes_with_its_last_run(opened, folder, tmp_path, redis_server, outside):
    async with opened(folder.as_uri() if outside else "") as store:
        cache = FileCache(store, tmp_path / "files")
        for name in ("a", "b"):
            await add_run(store, name)
        async with cache.paths("a", [FILE]) as paths:
            await delete(store, "a")
        await cache.prune()
        assert paths[FILE.name].read_bytes() == DATA
        await assert_whole(store, "b")
        async with cache.paths("b", [FILE]):
            await delete(store, "b")
            await cache.prune()
            assert paths[FILE.name].exists()
        await cache.prune()
    assert not paths[FILE.name].exists()
    assert contents(folder) == redis_server.client.keys("gq:blob:*") == []


@pytest.mark.parametrize("outside", [True, False])
async def test_a_deletion_in_the_middle_of_a_submit_takes_no_file_from_it(
    opened, folder, redis_server, outside
):
    async with opened(folder.as_uri() if outside else "") as store:
        await add_run(store, "old")
        async with uploaded(store, "new", [FILE], lambda _: iter([DATA])):
            await delete(store, "old")
            await store.save_run(run_record("new"))
        await let_time_pass(store, redis_server.client)
        assert b"".join([chunk async for chunk in store.files.get("new", FILE)]) == DATA


async def test_what_a_deletion_or_a_submit_left_is_removed_later(store, folder, tmp_path, redis_server):
    await add_run(store, "r")
    await store.files.put(await store.locations.new("never"), "f" * 64, lambda: iter([b"abandoned"]))
    folder.rename(tmp_path / "away")
    assert "is not the one" in await delete(store, "r")
    await let_time_pass(store, redis_server.client)
    (tmp_path / "away").rename(folder)
    assert contents(folder)
    await let_time_pass(store, redis_server.client)
    assert contents(folder) == []
    assert not redis_server.client.exists("gq:cleanup", "gq:files")


async def test_a_run_whose_deletion_was_interrupted_keeps_its_results(store, redis_server, monkeypatch):
    await add_run(store, "r")
    monkeypatch.setattr("common.queues.deletion.remove_parts", None)
    with pytest.raises(TypeError):
        await delete(store, "r")
    await add_run(store, "r")
    await let_time_pass(store, redis_server.client)
    await assert_whole(store, "r")


async def test_a_lost_lease_changes_nothing_and_its_object_goes_after_a_grace(store, folder, redis_server):
    await add_run(store, "r")
    before = contents(folder)
    job = Job(store=store, token="lapsed", run=run_record("r"), episode_id="t:v:0")
    await job.save_grading(episode(0, correct=True))
    await let_time_pass(store, redis_server.client)
    await cleanup.tidy(store, "r")
    assert len(contents(folder)) == len(before) + 1
    await let_time_pass(store, redis_server.client)
    assert contents(folder) == before
    await assert_whole(store, "r")


@pytest.mark.parametrize("task", ["t", "t" * 60])
async def test_an_episode_of_any_length_takes_under_2_kb(store, redis_server, task):
    client, variant = redis_server.client, "v" * len(task)
    await store.save_run(run_record("r"))
    for size in (0, 300, 600, 700, 800, 1000, 20_000):
        before = sum(client.memory_usage(key, samples=0) for key in client.scan_iter())
        ids = {n: f"{task}:{variant}:{n}" for n in range(size * 200, size * 200 + 200)}
        made = [
            explained(episode(n, size).replace(id=id, task_id=task, variant=variant)) for n, id in ids.items()
        ]
        await control.put_episodes(store, "r", made)
        assert sum(client.memory_usage(key, samples=0) for key in client.scan_iter()) - before < 2000 * 200


@pytest.mark.parametrize("error", [None, "e" * 240])
async def test_so_does_one_with_outputs_and_the_most_graders(store, redis_server, error):
    client, names = redis_server.client, [f"{n}".ljust(LONGEST_NAME, "g") for n in range(MAX_GRADERS)]
    await store.save_run(run_record("r"))
    for size in (0, 100, 300, 500, 600, 700, 20_000):
        before = sum(client.memory_usage(key, samples=0) for key in client.scan_iter())
        grade = Grade(answer=None, match=False, confident=True, version="1")
        fields = {"status": "ungraded" if error else "graded", "error": error}
        fields["outputs"] = (DataFile.of("a.csv", b""),)
        fields["grades"] = dict.fromkeys(("last_number", "keyword", "blind", "rubric", *names), grade)
        made = [explained(episode(n, size).replace(**fields)) for n in range(size * 200, size * 200 + 200)]
        await control.put_episodes(store, "r", made)
        assert sum(client.memory_usage(key, samples=0) for key in client.scan_iter()) - before < 2000 * 200


async def test_records_that_are_written_together_share_an_object(store, folder):
    await add_run(store, "r")
    before, records = len(contents(folder)), [random.Random(n).randbytes(2000) for n in range(1, 50)]
    records = [b"(" + record for record in records]
    pointers = await asyncio.gather(*(store.results.save("r", record) for record in records))
    assert len(contents(folder)) == before + 1
    assert await asyncio.gather(*(store.results.load("r", pointer) for pointer in pointers)) == records


async def test_a_move_can_stop_at_any_command_and_spares_another_runs_file(opened, folder, redis_server):
    client = redis_server.client
    async with opened() as plain, opened(folder.as_uri()) as store:
        await add_run(plain, "stays")
        with pytest.raises(InputError, match="Set GRADEQ_STORAGE_URL"):
            await cleanup.move_out(plain, "stays")
        await add_run(plain, "r")
        script = store.connection.script
        for allowed in range(30):
            left = iter(range(allowed))

            async def dying(*arguments, left=left):
                if next(left, None) is None:
                    raise InterruptedError
                return await script(*arguments)

            store.connection.script = dying
            try:
                await cleanup.move_out(store, "r")
                break
            except InterruptedError:
                await assert_whole(plain, "r")
        store.connection.script = script
        assert 2 < allowed < 29
        await assert_whole(plain, "r")
        await assert_whole(plain, "stays")
        assert sum(client.memory_usage(key, samples=0) for key in client.keys("gq:run:r:*")) < 2000 * 3
        await cleanup.move_out(store, "stays")
        assert not client.keys("gq:blob:*")
        await assert_whole(plain, "stays")


async def test_a_move_to_a_second_storage_or_to_a_file_is_refused(opened, tmp_path):
    async def move_to(name):
        async with opened((tmp_path / name).as_uri()) as store:
            await cleanup.move_out(store, "r")

    (tmp_path / "file").touch()
    async with opened() as plain:
        await add_run(plain, "r")
        with pytest.raises(StorageUnavailable, match="not a directory"):
            await move_to("file")
        await move_to("first")
        with pytest.raises(InputError, match="out of Redis already"):
            await move_to("second")
        await assert_whole(plain, "r")


async def test_a_move_does_not_undo_a_result_that_is_stored_meanwhile(opened, folder, redis_server):
    async with opened() as plain, opened(folder.as_uri()) as store:
        await add_run(plain, "r")
        save_all, client = store.results.save_all, redis_server.client
        newer = client.hget("gq:run:r:episodes", "t:v:2")

        async def overtaken(*arguments):
            client.hset("gq:run:r:episodes", "t:v:0", newer)
            return await save_all(*arguments)

        store.results.save_all = overtaken
        await cleanup.move_out(store, "r")
    assert client.hget("gq:run:r:episodes", "t:v:0") == newer
