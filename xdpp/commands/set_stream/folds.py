"""Shortens journals in another process, so that no line waits for it."""

import os
import time
from contextlib import suppress
from pathlib import Path

from xdpp.commands.sets import fold_now

_RETRY_SECONDS = 60


class BackgroundFolds:
    def __init__(self) -> None:
        self._child, self._rests_until = 0, 0.0

    def start(self, paths: list[Path]) -> list[str]:
        """Hold no lock, since the child would keep it. Returns warnings."""
        if not paths or time.monotonic() < self._rests_until:
            return []
        with suppress(OSError):  # no process can be started
            if not self._child:
                self._child = _fork_to_fold(paths)
            ended, status = os.waitpid(self._child, os.WNOHANG)
            self._child -= ended
            if not status:
                return []
        self._child, self._rests_until = 0, time.monotonic() + _RETRY_SECONDS
        return fold_now(paths)  # which says why, if it fails too

    def wait(self) -> None:
        if self._child:
            with suppress(ChildProcessError):  # SIGCHLD may be ignored
                os.waitpid(self._child, 0)


def _fork_to_fold(paths: list[Path]) -> int:
    if child := os.fork():
        return child
    try:
        os._exit(len(fold_now(paths)))
    finally:
        os._exit(1)
