"""The settings under net."""

from contextlib import suppress
from pathlib import Path


def setting(name: str) -> int | None:
    return next(iter(settings(name)), None)


def settings(name: str) -> list[int]:
    """Of one that has several numbers."""
    with suppress(OSError):
        return list(map(int, Path("/proc/sys/net", name).read_text().split()))
    return []


def change(name: str, value: int) -> None:
    Path("/proc/sys/net", name).write_text(str(value))
