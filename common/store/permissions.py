"""What gradeq needs of a Redis user's ACL. Without `+@write`, a user can still watch runs."""

import re
from functools import cache
from pathlib import Path

from redis import exceptions

ENOUGH = "~gq:* ~arq:* +@read +@write +@scripting +@transaction +@connection -@dangerous +info +time"

_OUTSIDE_SCRIPTS = (
    "info get set setnx exists expire persist del unlink scan hget hset hdel hmget hgetall hscan hlen hvals "
    "hexists lrange rpush sadd smembers zrevrange"
)
_BY_ARQ = "watch unwatch multi exec psetex incrby pexpire zscore zrangebyscore zincrby zrem zcard dbsize"
# The words for a refusal inside a script differ between versions.
_REFUSAL = re.compile("NOPERM|ACL failure in script|The user executing the script")


@cache
def needed(scripts: Path) -> dict[str, list[str]]:
    """The arguments of permissions.lua."""
    source = "".join(file.read_text("utf-8") for file in scripts.glob("*.lua"))
    in_scripts = re.findall(r"redis\.p?call\(\s*'(\w+)'", source.lower())
    commands = {*in_scripts, *_OUTSIDE_SCRIPTS.split(), *_BY_ARQ.split()}
    return {"commands": sorted(commands), "prefixes": ["gq:", "arq:"]}


def is_refusal(error: Exception) -> bool:
    return isinstance(error, exceptions.NoPermissionError) or bool(_REFUSAL.search(str(error)))


def denial(address: str, lacking: list[str]) -> str:
    return advice(address, f"does not give this user {' '.join(lacking)}")


def advice(address: str, problem: str) -> str:
    return f"The ACL of Redis at {address} {problem}. These rules are enough: {ENOUGH}"
