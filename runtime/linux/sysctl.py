"""Reads the settings under net."""

from contextlib import suppress
from pathlib import Path


def setting(name: str) -> int | None:
    with suppress(OSError):
        return int(Path("/proc/sys/net", name).read_text())
    return None
