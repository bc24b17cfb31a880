"""Runs work in a forked process.

The child starts with the compiler imported and the lists read. It cannot hold up the server, it can
be killed at any point, and its memory goes with it.
"""

import asyncio
import gc
import os
import pickle
import signal
import socket
import sys
import traceback
from collections.abc import AsyncGenerator, Callable, Iterable
from contextlib import aclosing
from threading import Thread
from typing import NoReturn, TypeVar

from xdpp.compiler.garbage import collecting_seldom

_Result = TypeVar("_Result")
_SIZE_BYTES = 8


class Crash(Exception):
    """The child ended before its work did."""


async def results_of(work: Callable[[], Iterable[_Result]]) -> AsyncGenerator[_Result, None]:
    """Each as soon as the child has it. Closing the generator kills the child."""
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            if not (child := os.fork()):
                _run(work, theirs)
        try:
            reader, writer = await asyncio.open_connection(sock=ours)
            try:
                while size := int.from_bytes(await reader.readexactly(_SIZE_BYTES)):
                    result = pickle.loads(await reader.readexactly(size))
                    if isinstance(result, Crash):
                        raise result
                    yield result
            finally:
                writer.close()
        except asyncio.IncompleteReadError:
            raise Crash("its process was killed, perhaps for want of memory") from None
        finally:
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)


async def result_of(work: Callable[[], _Result]) -> _Result:
    async with aclosing(results_of(lambda: [work()])) as results:
        return await anext(results)


def _run(work: Callable[[], Iterable[object]], parent: socket.socket) -> NoReturn:
    def send(result: object) -> None:
        data = pickle.dumps(result)
        parent.sendall(len(data).to_bytes(_SIZE_BYTES) + data)

    def end_with_parent() -> None:
        """The editor may kill the server, which then kills nothing."""
        try:
            parent.recv(1)
        finally:
            os._exit(0)

    try:
        gc.freeze()  # a collection would copy the parent's pages, and close its files again
        # Or the editor would wait for an orphan to let go of the server's pipes.
        os.closerange(sys.stderr.fileno() + 1, parent.fileno())
        os.closerange(parent.fileno() + 1, max(map(int, os.listdir("/dev/fd"))) + 1)
        Thread(target=end_with_parent).start()
        try:
            with collecting_seldom():
                for result in work():
                    send(result)
        except BrokenPipeError:
            pass  # the server has gone
        except Exception as failure:
            traceback.print_exc()
            send(Crash(repr(failure)))
        parent.sendall(bytes(_SIZE_BYTES))
    finally:
        os._exit(0)
