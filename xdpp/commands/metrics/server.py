"""Serves /metrics and /healthz."""

import re
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from xdpp.commands.metrics.exposition import format_metrics
from xdpp.commands.status import read as read_status
from xdpp.common.errors import XdppError

_ADDRESS = re.compile(r"(?:(?:\[([0-9a-fA-F:.]+)\]|([0-9.]+)):)?([0-9]{1,5})")
_TEXT = "text/plain; version=0.0.4; charset=utf-8"


@contextmanager
def serving(
    address: str, interfaces: Sequence[str], reloaded: Callable[[], bool | None] = lambda: None
) -> Iterator[str]:
    """Serves during the block, and gives the URL. A bare port means the loopback address."""
    match = _ADDRESS.fullmatch(address)
    if match is None or int(match[3]) > 65535:
        raise XdppError(f"cannot listen on `{address}`", "write PORT, 0.0.0.0:PORT or [::]:PORT")
    host = match[1] or match[2] or "127.0.0.1"
    family = socket.AF_INET6 if match[1] else socket.AF_INET

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            code, body = _answer(self.path.partition("?")[0], interfaces, reloaded())
            self.send_response(code)
            self.send_header("Content-Type", _TEXT)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any, **__: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        address_family = family
        server_bind = TCPServer.server_bind  # the inherited one asks DNS for the host's name

        def handle_error(self, *_: Any, **__: Any) -> None:
            """A scraper that hangs up is no fault of ours."""

    try:
        server = Server((host, int(match[3])), Handler)
    except OSError as failure:
        hint = "choose a free port, on an address of this host"
        raise XdppError(f"cannot listen on {address}: {failure.strerror}", hint) from failure
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://{f'[{host}]' if match[1] else host}:{server.server_address[1]}/metrics"
        finally:
            server.shutdown()


def _answer(path: str, interfaces: Sequence[str], reloaded: bool | None) -> tuple[int, bytes]:
    if path not in ("/metrics", "/healthz"):
        return HTTPStatus.NOT_FOUND, b"try /metrics or /healthz\n"
    try:
        statuses = {name: read_status(name) for name in interfaces}
    except XdppError as failure:
        return HTTPStatus.SERVICE_UNAVAILABLE, f"{failure}\n".encode(errors="replace")
    if path == "/metrics":
        return HTTPStatus.OK, format_metrics(statuses, reloaded)
    if bare := [name for name, status in statuses.items() if status is None]:
        return HTTPStatus.SERVICE_UNAVAILABLE, f"no policy on {', '.join(bare)}\n".encode()
    return HTTPStatus.OK, b"ok, on an earlier policy\n" if reloaded is False else b"ok\n"
