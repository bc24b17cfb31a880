"""Shortens journals in another process, so that no line waits for it."""

import os
import time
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
        if self._child:
            ended, status = os.waitpid(self._child, os.WNOHANG)
            self._child -= ended
            if status:
                self._rests_until = time.monotonic() + _RETRY_SECONDS
                return fold_now(paths)  # to learn why
        elif not (child := os.fork()):
            try:
                os._exit(len(fold_now(paths)))
            finally:
                os._exit(1)
        else:
            self._child = child
        return []

    def wait(self) -> None:
        if self._child:
            os.waitpid(self._child, 0)
            self._child = 0
