"""The legitimate traffic: nginx and its visitors, and iperf3."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

from bench.flood.testbed import CLIENT, HOST, Testbed

PATIENCE = 0.25  # seconds; too short for TCP to send a lost SYN again

_UNPACKED = Path(__file__).parents[2] / ".cache/tools/usr"
_TEMPORARY = ("client_body", "fastcgi", "proxy", "scgi", "uwsgi")
_NGINX = f"""
daemon off;
master_process off;
pid nginx.pid;
events {{ worker_connections 1000; }}
http {{
    access_log off;
    {" ".join(f"{name}_temp_path {name};" for name in _TEMPORARY)}
    server {{ listen {HOST}:80; return 200 {"x" * 600}; }}
}}
"""


def _tool(name: str) -> str:
    folders = [f"{_UNPACKED}/bin", f"{_UNPACKED}/sbin", *os.get_exec_path()]
    if found := shutil.which(name, path=os.pathsep.join(folders)):
        return found
    raise SystemExit(f"{name} is missing; `make bench-flood` gets it")


def start_nginx(bed: Testbed) -> None:
    (bed.folder / "nginx.conf").write_text(_NGINX)
    bed.host.serve(80, _tool("nginx"), "-p", bed.folder, "-c", "nginx.conf", "-e", "stderr")


def visit(bed: Testbed, rate: int, seconds: float) -> list[float | None]:
    """The seconds that each request took, on a connection of its own, or None if it failed.

    Requests start on schedule, so a slow answer does not hold the next one back.
    """

    async def visit_all() -> list[float | None]:
        start, requests = time.monotonic(), []
        for number in range(round(rate * seconds)):
            await asyncio.sleep(start + number / rate - time.monotonic())
            requests.append(asyncio.create_task(_request()))
        return await asyncio.gather(*requests)

    with bed.client.entered():
        return asyncio.run(visit_all())


async def _request() -> float | None:
    loop, start, answer = asyncio.get_running_loop(), time.monotonic(), b""
    with socket.socket() as connection:
        connection.setblocking(False)
        try:
            async with asyncio.timeout(PATIENCE):
                await loop.sock_connect(connection, (HOST, 80))
                await loop.sock_sendall(connection, b"GET / HTTP/1.0\r\n\r\n")
                while part := await loop.sock_recv(connection, 4096):
                    answer += part
        except OSError:
            return None
    return time.monotonic() - start if answer.startswith(b"HTTP/1.1 200") else None


def start_iperf(bed: Testbed, *, is_upload: bool = False) -> None:
    server, address = (bed.client, CLIENT) if is_upload else (bed.host, HOST)
    server.serve(5201, _tool("iperf3"), "--server", "--bind", address)


def stream(bed: Testbed, seconds: int, megabits: int = 0, *, is_upload: bool = False) -> float:
    """The Mbit/s of one TCP connection to the host or from it, by default as fast as it goes."""
    command = [_tool("iperf3"), "--client", CLIENT if is_upload else HOST, "--json"]
    command += [f"--time={seconds}", f"--bitrate={megabits}M"]
    with (bed.host if is_upload else bed.client).entered():
        result = subprocess.run(command, capture_output=True, timeout=seconds + 60)
    report = json.loads(result.stdout)
    if "error" in report:
        raise SystemExit(f"iperf3: {report['error']}")
    return float(report["end"]["sum_received"]["bits_per_second"] / 1e6)
