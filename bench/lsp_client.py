"""The least that an editor does with `xdpp lsp`. The tests use it too."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from queue import Queue
from threading import Thread
from typing import IO, Any

_PATIENCE = 60  # seconds


class Refused(Exception):
    """The server's answer was an error."""


class Client:
    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self.published: list[Any] = []  # the parameters of each `publishDiagnostics`, in order
        self.versions: dict[str, int] = {}
        self._numbers = count(1)
        self._inbox: Queue[Any] = Queue()
        Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def notify(self, method: str, **params: Any) -> None:
        self._send(method=method, params=params or None)

    def request(self, method: str, **params: Any) -> Any:
        self._send(id=(number := next(self._numbers)), method=method, params=params or None)
        while (message := self._receive()).get("id") != number:
            pass
        if "error" in message:
            raise Refused(message["error"]["message"])
        return message["result"]

    def write(self, uri: str, text: str) -> None:
        """Opens the buffer, or replaces its text."""
        is_open, self.versions[uri] = uri in self.versions, next(self._numbers)
        item = {"uri": uri, "version": self.versions[uri]}
        if is_open:
            self.notify(
                "textDocument/didChange", textDocument=item, contentChanges=[{"text": text}]
            )
        else:
            opened = item | {"languageId": "xdpp", "text": text}
            self.notify("textDocument/didOpen", textDocument=opened)

    def close(self, uri: str) -> None:
        del self.versions[uri]
        self.notify("textDocument/didClose", textDocument={"uri": uri})

    def ask(self, method: str, uri: str, line: int, character: int, **others: Any) -> Any:
        place = {"textDocument": {"uri": uri}, "position": {"line": line, "character": character}}
        return self.request(f"textDocument/{method}", **place, **others)

    def diagnostics(self, uri: str, until: Callable[[Any], object] = lambda _: True) -> Any:
        """Waits until the latest are for the buffer's version, and meet the condition."""
        while True:
            last = next((each for each in reversed(self.published) if each["uri"] == uri), None)
            if (
                last
                and last.get("version") == self.versions.get(uri)
                and until(last["diagnostics"])
            ):
                return last["diagnostics"]
            self._receive()

    def _send(self, **message: Any) -> None:
        self.send_body(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def send_body(self, body: bytes) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def _receive(self) -> Any:
        message = self._inbox.get(timeout=_PATIENCE)
        if isinstance(message, bytes):
            raise OSError(f"expected a message, and the server wrote {message!r}")
        if message.get("method") == "window/showMessage":
            raise OSError(message["params"]["message"])
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published.append(message["params"])
        return message

    def _read(self, stream: IO[bytes]) -> None:
        while (header := stream.readline()).startswith(b"Content-Length: "):
            while stream.readline().strip():
                pass
            self._inbox.put(json.loads(stream.read(int(header.split()[1]))))
        self._inbox.put(header)


@contextmanager
def serving(folder_uri: str | None = None, **capabilities: Any) -> Iterator[Client]:
    command = [sys.executable, "-m", "xdpp", "lsp", "--stdio"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            client = Client(process)
            client.request("initialize", rootUri=folder_uri, capabilities=capabilities)
            client._send(method="initialized", params={})
            yield client
            client.request("shutdown")
            client.notify("exit")
            if status := process.wait(_PATIENCE):
                raise OSError(f"the server's exit status was {status}")
        finally:
            process.kill()
