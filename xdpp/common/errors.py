"""The error for anything that stops a command from running, and the warning for the rest."""

from collections.abc import Iterator
from contextlib import contextmanager


class XdppError(Exception):
    """The message says what failed and why; `hint` says what to do about it."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}"


class XdppWarning(UserWarning):
    """What a command would print as a warning, where the function's result has no place for it."""


@contextmanager
def kernel_errors(doing: str) -> Iterator[None]:
    """Turns a failed system call into words. `doing` completes "cannot ..."."""
    try:
        yield
    except PermissionError as failure:
        hint = "run as root, or with CAP_BPF, CAP_PERFMON and CAP_NET_ADMIN"
        raise XdppError(f"cannot {doing}: this needs root", hint) from failure
    except OSError as failure:
        where = f" ({failure.filename})" if failure.filename else ""
        message = f"cannot {doing}: {failure.strerror}{where}"
        raise XdppError(message, "`dmesg` may say why the kernel refused") from failure
