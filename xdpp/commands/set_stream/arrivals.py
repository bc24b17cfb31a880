"""The lines of an input, in batches of whatever has arrived."""

import json
import os
import select
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from xdpp.common.errors import XdppError
from xdpp.common.text import WINDOWS, decode
from xdpp.lists.lines import LONGEST_LINE

Line = tuple[int, str | None]  # its number, and its text; None if it is too long

_QUICK_BATCH, _SLOW_BATCH = 2**15, 2**22  # bytes
_REFILL_SECONDS = 0.005  # for a writer that a full pipe has held up
_PIPE_BYTES = 2**16
_QUIET_SECONDS = 10


class Arrivals:
    def __init__(self, fd: int, stop_fd: int) -> None:
        """Once `stop_fd` can be read, it takes only what is waiting already."""
        self._fd, self._stop_fd = fd, stop_fd
        self._has_ended = False
        self.prefers_large_batches = False
        self.when_quiet: Callable[[], None] = lambda: None  # once in each long pause
        self.was_stopped = False
        self.unfinished: int | None = None  # the number of a line that the stop cut short

    def batches(self) -> Iterator[list[Line]]:
        number, rest, is_skipping = 1, "", False
        for text in self._texts():
            if is_skipping:
                _, has_ended, text = text.partition("\n")
                is_skipping = not has_ended
            lines: list[str | None] = [*(rest + text).split("\n")]
            if len(rest := lines.pop() or "") > LONGEST_LINE:
                lines, rest, is_skipping = [*lines, None], "", True
            if lines:
                yield list(enumerate(lines, number))
                number += len(lines)
        if self.was_stopped and rest.strip():
            self.unfinished = number  # 192.0.2.1 may be the start of 192.0.2.17
        elif rest:
            yield [(number, rest)]

    def _texts(self) -> Iterator[str]:
        """With line feeds as line ends, and without the marks that joined files keep."""
        head, follows_return = self._read(), False
        while 0 < len(head) < 4 and b"\n" not in head and (more := self._read()):
            head += more  # the first four bytes tell the encoding
        errors = WINDOWS if json.detect_encoding(head).startswith("utf-8") else "replace"
        for text in decode(head, iter(self._read, b""), errors):
            rest = text.removeprefix("\n") if follows_return else text
            follows_return = text.endswith("\r")
            rest = rest.replace("\r\n", "\n").replace("\r", "\n")
            yield rest.replace("\ufeff", "").replace("\x1a", "")

    def _read(self) -> bytes:
        """Waits for some. Empty at the end."""
        if self._has_ended:
            return b""
        if not (ready := select.select([self._fd, self._stop_fd], [], [], _QUIET_SECONDS)[0]):
            self.when_quiet()
            ready = select.select([self._fd, self._stop_fd], [], [])[0]
        self.was_stopped = self._has_ended = self._stop_fd in ready
        most, patience = _QUICK_BATCH, 0.0
        if self.was_stopped:
            most = 2 * _PIPE_BYTES
        elif self.prefers_large_batches:
            most, patience = _SLOW_BATCH, _REFILL_SECONDS
        data = bytearray()
        while len(data) < most and select.select([self._fd], [], [], patience)[0]:
            if not (more := os.read(self._fd, most - len(data))):
                self._has_ended = True
                break
            data += more
        return bytes(data)


@contextmanager
def standard_input() -> Iterator[Arrivals]:
    """SIGINT or SIGTERM ends it between two batches. A second one acts as it usually would."""
    if sys.stdin is None:  # the pipe would take its number
        raise XdppError("standard input is closed", "pipe the lines in, or redirect a file")
    stop_fd, signal_fd = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    with open(stop_fd, "rb"), open(signal_fd, "wb"), ExitStack() as handlers:

        def stop(_number: int, _frame: object) -> None:
            os.write(signal_fd, b"\0")
            handlers.close()

        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield Arrivals(0, stop_fd)
