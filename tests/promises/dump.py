"""Redis data as JSON Lines, since Redis and Valkey cannot read each other's own dumps."""

import base64
import json

from tests.support.processes import read_lines

_WRITE = {"string": "SET", "hash": "HSET", "list": "RPUSH", "set": "SADD", "zset": "ZADD"}


def dump(client, file, rewrite):
    """One command a key. Streams hold only recent notes, and are left out."""
    read = {
        "string": lambda key: [client.get(key)],
        "hash": lambda key: [part for pair in sorted(client.hgetall(key).items()) for part in pair],
        "list": lambda key: client.lrange(key, 0, -1),
        "set": lambda key: sorted(client.smembers(key)),
        "zset": lambda key: [
            part
            for name, score in client.zrange(key, 0, -1, withscores=True)
            for part in (b"%r" % score, name)
        ],
    }
    with file.open("w") as lines:
        for key in sorted(client.keys()):
            if (kind := client.type(key).decode()) in read:
                values = [_spelled(rewrite(value)) for value in read[kind](key)]
                print(json.dumps([_WRITE[kind], rewrite(key).decode(), *values]), file=lines)


def read_dump(file):
    """The commands, each as a list of bytes."""
    return [
        [it.encode() if isinstance(it, str) else base64.b64decode(it["base64"]) for it in command]
        for command in read_lines(file)
    ]


def restore(client, file):
    for name, *arguments in read_dump(file):
        client.execute_command(name.decode(), *arguments)


def _spelled(value):
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(value).decode()}
