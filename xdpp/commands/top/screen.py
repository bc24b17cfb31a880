"""Takes over a terminal, and gives it back as it was."""

import os
import select
import termios
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from xdpp.commands.top.sampling import Sample
from xdpp.commands.top.view import View

_KEYBOARD = 0
_LOCAL_FLAGS, _CHARACTERS = 3, 6
_POLL_SECONDS = 0.2  # for a change of size


class Screen:
    def __init__(self, console: Console, has_keys: bool) -> None:
        self._console, self._keys = console, [_KEYBOARD] if has_keys else []

    def show(self, sample: Sample, seconds: float) -> None:
        """Raises KeyboardInterrupt for `q`."""
        deadline, drawn_for = time.monotonic() + seconds, None
        while drawn_for is None or time.monotonic() < deadline:
            if drawn_for != (drawn_for := self._console.size):
                self._console.update_screen(View(sample))
            wait = min(max(deadline - time.monotonic(), 0), _POLL_SECONDS)
            if select.select(self._keys, [], [], wait)[0]:
                typed = os.read(_KEYBOARD, 1024)
                if not typed or b"q" in typed.lower():
                    raise KeyboardInterrupt


@contextmanager
def full_screen(console: Console) -> Iterator[Screen]:
    with _single_keys() as has_keys, console.screen():
        yield Screen(console, has_keys)


@contextmanager
def _single_keys() -> Iterator[bool]:
    """Gives whether there is a keyboard. A job in the background would be stopped for using it."""
    before = None
    with suppress(OSError, termios.error):
        if os.tcgetpgrp(_KEYBOARD) == os.getpgrp():
            before = termios.tcgetattr(_KEYBOARD)
    if before is None:
        yield False
        return
    during = termios.tcgetattr(_KEYBOARD)
    during[_LOCAL_FLAGS] &= ~(termios.ICANON | termios.ECHO)
    # Ctrl-Z and Ctrl-\ would hand the shell this screen.
    for key, value in ((termios.VSUSP, 0), (termios.VQUIT, 0), (termios.VMIN, 1)):
        during[_CHARACTERS][key] = value
    try:
        termios.tcsetattr(_KEYBOARD, termios.TCSADRAIN, during)
        yield True
    finally:
        with suppress(termios.error):  # the SSH session may be gone
            termios.tcsetattr(_KEYBOARD, termios.TCSAFLUSH, before)
