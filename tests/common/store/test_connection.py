"""URLs, passwords, TLS and ACLs: what works, and what is said when it cannot."""

import contextlib
import re
import shutil
from pathlib import Path
from urllib.parse import quote

import pytest

from common.errors import InputError
from common.store import permissions
from common.store.connection import open_connection
from common.store.url import read_url
from tests.support.certificates import certificate
from tests.support.model import code
from tests.support.processes import RedisServer, free_port, models
from tests.support.sentinel import SERVICE, SentinelGroup

ROOT = Path(__file__).parents[3]


async def refusal(url):
    with pytest.raises(InputError) as caught:
        async with open_connection(url, 1) as connection:
            await connection.call("HSET", "gq:key", "field", 1)
    assert "hunter" not in str(caught.value)
    return str(caught.value)


def test_every_part_of_a_sentinel_url_is_read():
    url = read_url(
        "rediss+sentinel://m%40e:hunter%2F%2C2@one,[::1]:7,three:8/my%20service/3"
        "?sentinel_username=watcher&sentinel_password=hunter+%2541%26&ssl_cert_reqs=required"
    )
    assert (url.scheme, url.service) == ("rediss", "my service")
    assert url.sentinels == (("one", 26379), ("::1", 7), ("three", 8))
    assert url.sentinel_login == {"username": "watcher", "password": "hunter+%41&"}
    wanted = {"username": "m@e", "password": "hunter/,2", "db": 3, "ssl_check_hostname": True}
    assert wanted.items() <= url.options.items()
    assert "hunter" not in repr(url)


@pytest.mark.parametrize("scheme", ["redis", "redis+sentinel"])
@pytest.mark.parametrize(
    "password", ["hunter/2", "1/hunter", "1#hunter", "1?hunter", "a@hunter/2", "[hunter"]
)
def test_a_password_that_breaks_the_url_is_refused_and_not_shown(scheme, password):
    with pytest.raises(InputError, match="Percent-encode") as caught:
        read_url(f"{scheme}://:{password}@127.0.0.1:1/0")
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "said"),
    [
        ("redis+sentinel://:hunter2@HERE", "/SERVICE"),
        ("redis+sentinel://HERE,,HERE/service", "/SERVICE"),
        ("redis+sentinel://HERE,127.0.0.1:hunter2/service", "/SERVICE"),
        ("redis+sentinel://:hunter2@HERE/service", "Cannot reach Redis at 127.0.0.1"),
        ("redis://HERE?pasword=hunter2", "is unknown"),
        ("redis+sentinel://HERE/service?ssl_cert_reqs=none", "need rediss"),
        ("rediss://HERE?ssl_ca_certs=absent.pem", "ssl_ca_certs names"),
    ],
)
async def test_a_wrong_url(url, said):
    assert said in await refusal(url.replace("HERE", f"127.0.0.1:{free_port()}"))


async def test_sentinels_with_passwords_users_a_database_and_tls(tmp_path):
    if not (shutil.which("openssl") and shutil.which("redis-server")):
        pytest.skip("needs openssl, and a redis-server with TLS")
    tls, password = certificate(tmp_path, "redis"), "hunter/@,%41?#&+"
    group = SentinelGroup(
        tmp_path,
        sentinels=1,
        password=password,
        sentinel_password=password,
        tls=tls,
        settings=[f"user me on >hunter3 {permissions.ENOUGH}"],
    )

    default = f":{quote(password, safe='')}"

    def url(login=default, hosts=group.hosts, path=SERVICE, trusted=tls[0], more=""):
        return f"rediss+sentinel://{login}@{hosts}/{path}?ssl_ca_certs={trusted}{more}"

    with contextlib.closing(group):
        rules = ["on", ">hunter4", "+sentinel|master", "+sentinel|get-master-addr-by-name"]
        group.sentinels[0].client.execute_command("ACL SETUSER", "watcher", *rules)
        watcher = "&sentinel_username=watcher&sentinel_password=hunter4"
        assert "sentinel_password" in await refusal(url("me:hunter3"))
        assert "refused the password" in await refusal(url("me:hunter5", more=watcher))
        assert "no service named 'other'" in await refusal(url(path="other"))
        assert "no sentinel" in await refusal(url(hosts=f"localhost:{group.primary.port}"))
        assert "is a sentinel" in await refusal(url(path="0").replace("+sentinel", ""))
        assert "mismatch" in await refusal(url(hosts=group.hosts.replace("localhost", "127.0.0.1")))
        assert "?ssl_ca_certs=FILE" in await refusal(url(trusted=certificate(tmp_path, "other")[0]))
        for plain in (f"redis+sentinel://{group.hosts}/{SERVICE}", f"redis://localhost:{group.primary.port}"):
            assert "write rediss" in await refusal(plain)

        async with open_connection(url("me:hunter3", path=f"{SERVICE}/2", more=watcher), 60) as connection:
            assert await connection.risks() == []
            group.freeze_primary()
            await connection.call("SET", "gq:key", 1)
            assert "db2" in group.replica.info()
        group.recover()
        async with open_connection(url(), 60) as connection:
            assert (await connection.call("INFO"))["tcp_port"] == group.primary.port

        # The primary's certificate is checked too, against the name that the sentinels give.
        group.sentinels[0].client.sentinel_monitor("by-number", "127.0.0.1", group.primary.port, 1)
        assert "mismatch" in await refusal(url(path="by-number"))


async def test_redis_cluster_is_refused(tmp_path):
    server = RedisServer(tmp_path, "--cluster-enabled", "yes", "--cluster-port", str(free_port()))
    try:
        for database in ("", "/1"):
            assert "is a Redis Cluster" in await refusal(server.url + database)
    finally:
        server.kill()


def user(server, rules):
    server.client.execute_command("ACL SETUSER", "me", "reset", "on", ">hunter2", *rules.split())
    return server.url.replace("://", "://me:hunter2@")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("+time", "+time -xadd -watch", "does not give this user +watch +xadd."),
        ("+time", "", "does not give this user +time."),
        ("+info", "", "does not give this user +info."),
        ("~arq:*", "", "does not give this user ~arq:*."),
        ("~gq:*", "", "does not give this user ~gq:*."),
        ("~arq:*", "%R~arq:*", "does not give this user ~arq:*."),
        ("~gq:* ~arq:*", "", "key"),
        ("+@scripting", "", "script|load"),
        ("+@write", "", "'hset'"),
    ],
)
async def test_an_acl_that_lacks_something(redis_server, old, new, said):
    message = await refusal(user(redis_server, permissions.ENOUGH.replace(old, new)))
    assert said in message
    assert permissions.ENOUGH in message


async def test_a_command_that_is_taken_away_later_from_a_script(redis_server):
    async with open_connection(user(redis_server, permissions.ENOUGH), 60) as connection:
        redis_server.client.execute_command("ACL SETUSER", "me", "-time")
        with pytest.raises(InputError, match="These rules are enough"):
            await connection.script("status", {})


def test_a_user_that_only_reads_can_watch_but_not_work(cluster, redis_server):
    cluster.env["GRADEQ_REDIS_URL"] = user(redis_server, permissions.ENOUGH.replace("+@write", ""))
    cluster("status")
    assert "The ACL of Redis" in cluster("worker", "grading", expect=2).stderr


def test_the_documented_acl_is_enough_and_the_check_knows_every_command(
    cluster, redis_server, model, bare_python
):
    assert permissions.ENOUGH in (ROOT / "docs/reference/security.md").read_text()
    cluster.env["GRADEQ_REDIS_URL"] = user(redis_server, permissions.ENOUGH)
    model.script["mean"] = [code("print(3)"), "The answer is 3."]
    redis_server.client.config_resetstat()
    cluster(
        "run", cluster.tasks({"What is the mean?": 3}), *models(model), "--name", "r", "--python", bare_python
    )
    assert cluster.episodes("r")[0]["correct"]
    cluster("delete", "r", "--yes")

    used = {name.removeprefix("cmdstat_") for name in redis_server.client.info("commandstats")}
    source = "".join(file.read_text() for file in (ROOT / "common").rglob("*.py"))
    used |= {name.lower() for name in re.findall(r'call\(\s*"([A-Z]+)"', source)}
    checked = set(permissions.needed(ROOT / "common/store/lua")["commands"])
    assert used - checked <= {"auth", "config|resetstat", "client|setinfo", "script|load", "evalsha"}
    assert redis_server.client.acl_log() == []
