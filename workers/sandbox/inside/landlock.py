"""Landlock: which files a process may touch, and which processes it may signal."""

from __future__ import annotations

import os
import struct
from collections.abc import Iterable
from contextlib import suppress

from .kernel import LINUX, call

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_PATH_BENEATH = 1

EXECUTE, WRITE_FILE, READ_FILE, LIST = 1, 2, 4, 8
READ = EXECUTE | READ_FILE
_MAKE_DEVICES = 1 << 6 | 1 << 11
OWN = (1 << 15) - 1 & ~_MAKE_DEVICES

TRUNCATION_ABI, SIGNALS_ABI = 3, 6
_TCP = _SOCKETS_AND_SIGNALS = 0b11


def abi() -> int:
    """The kernel's version of Landlock, or 0."""
    try:
        return call("syscall", _CREATE_RULESET, None, 0, 1) if LINUX else 0
    except OSError:
        return 0


def restrict(rules: Iterable[tuple[str, int]], network: bool) -> None:
    """Allow only the given rights, beneath the given paths."""
    version = abi()
    known = (1 << {1: 13, 2: 14, 3: 15, 4: 15}.get(version, 16)) - 1
    tcp = _TCP if version >= 4 and not network else 0
    _add_layer(known, tcp, _SOCKETS_AND_SIGNALS if version >= SIGNALS_ABI else 0, rules)


def shield_relatives() -> None:
    """Keep a branch from signalling its parent and siblings, until the kernel's 16 layers run out."""
    with suppress(OSError):
        _add_layer(0, 0, _SOCKETS_AND_SIGNALS, ())


def _add_layer(files: int, tcp: int, scopes: int, rules: Iterable[tuple[str, int]]) -> None:
    attributes = struct.pack("QQQ", files, tcp, scopes)
    ruleset = call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)
    try:
        for path, rights in rules:
            try:
                target = os.open(path, os.O_PATH)
            except (FileNotFoundError, PermissionError):
                continue
            call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights & files, target), 0)
            os.close(target)
        call("syscall", _RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)
