"""Makes the README's picture from real `diff` and `top` output. Run it as root.

The traffic stays on a veth pair in a network namespace that ends with this process.
"""

import ctypes
import math
import os
import pty
import random
import re
import socket
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import suppress
from pathlib import Path

from rich._export_format import CONSOLE_SVG_FORMAT
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from xdpp.commands.explain import read_packet
from xdpp.reference.frames import checksum, encode

PICTURE = Path(__file__).parents[1] / "docs" / "img" / "diff-and-top.svg"
HOST, HOST_MAC = "203.0.113.1", "02:00:00:00:00:02"  # the MAC is that of `encode`
WIDTH, SAMPLES, INTERVAL_MS = 88, 30, 500
NEW_MOUNTS_AND_NETWORK = 0x20000 | 0x40000000

OLD = """\
dynamic set jail size 1000
rule admins:  pass if src in 192.0.2.0/24
rule banned:  drop if src in jail
rule scanner: ban jail for 10m if syn over 20 ports in 10s per src track 5000
rule dns:     drop if udp and dport == 53 over 100/s burst 200 per src track 1000
rule web:     syncookie if tcp and dport == 443
default pass
"""
NEW = OLD.replace("rule dns:", "rule ntp: drop if udp and sport == 123 and length > 200\nrule dns:")

_COLOURS = "3b4048 f47067 57ab5a daaa3f 539bf5 b083f0 39c5cf cdd9e5"
THEME = TerminalTheme(
    (28, 33, 40),
    (205, 217, 229),
    [(red, green, blue) for red, green, blue in map(bytes.fromhex, _COLOURS.split())],
)


def isolate(folder: Path) -> None:
    if ctypes.CDLL(None).unshare(NEW_MOUNTS_AND_NETWORK) != 0:
        sys.exit("picture.py makes namespaces of its own, which needs root")
    (folder / "bpf").mkdir()
    os.environ |= {"XDPP_PIN_DIR": f"{folder}/bpf/xdpp", "XDPP_STATE_DIR": f"{folder}/state"}
    for command in (
        "mount --make-rprivate /",
        "mount -t bpf bpf bpf",
        f"ip link add eth0 address {HOST_MAC} up type veth peer name wire",
        "ip link set wire up",
        "ethtool -K wire gro on",
        f"ip address add {HOST}/24 dev eth0",
        "ip neighbour add 203.0.113.2 lladdr 02:00:00:00:00:01 dev eth0",
        "ip route add 198.18.0.0/15 via 203.0.113.2",
    ):
        subprocess.run(command.split(), cwd=folder, check=True)


def frame_of(text: str) -> bytes:
    """With a right TCP checksum, or the listener's queue would never fill."""
    frame = bytearray(encode(read_packet(text)))
    if text.startswith("tcp"):
        frame[50:52] = bytes(2)
        pseudo_header = frame[26:34] + bytes([0, 6]) + (len(frame) - 34).to_bytes(2)
        frame[50:52] = checksum(bytes(pseudo_header + frame[34:]))
    return bytes(frame)


def send_traffic(stop: threading.Event) -> None:
    """Steady clients, two greedy resolvers, a scan, and then two floods that grow."""
    chance = random.Random(1)

    def from_many(count: int, protocol: str, rest: str) -> list[bytes]:
        sources = (
            f"198.18.{chance.randrange(256)}.{chance.randrange(1, 255)}" for _ in range(count)
        )
        return [frame_of(f"{protocol} {source}:{rest}") for source in sources]

    clients = from_many(300, "udp", f"4000 > {HOST}:53 length 80")
    greedy = [frame_of(f"udp 198.19.4.{last}:4000 > {HOST}:53 length 80") for last in (7, 7, 23)]
    scan = [frame_of(f"tcp 198.19.66.6:4000 > {HOST}:{port} syn") for port in range(1, 400)]
    amplified = from_many(200, "udp", f"123 > {HOST}:4000 length 468")
    syns = from_many(2000, "tcp", f"4000 > {HOST}:443 syn")
    seconds = SAMPLES * INTERVAL_MS / 1000
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as wire:
        wire.bind(("wire", 0))
        start = time.monotonic()
        while not stop.wait(0.02) and (share := (time.monotonic() - start) / seconds) < 3:
            for frames, count in (
                (clients, 12 + 6 * math.sin(share * 9)),
                (greedy, 15),
                (scan, 4 * (0.2 < share < 0.7)),
                (amplified, min(share - 0.3, 0.5) * 700),
                (syns, min(share - 0.6, 0.3) * 500),
            ):
                for frame in chance.choices(frames, k=max(round(count), 0)):
                    wire.send(frame)


def in_a_terminal(command: str, folder: Path) -> str:
    """What the command prints, with its colours."""
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, WIDTH))
    arguments = [sys.executable, "-m", *command.split()]
    plain = {key: os.environ[key] for key in os.environ.keys() - {"COLUMNS", "NO_COLOR"}}
    environment, output = plain | {"TERM": "xterm", "PYTHONUTF8": "1"}, b""
    with subprocess.Popen(arguments, cwd=folder, env=environment, stdin=terminal, stdout=terminal):
        os.close(terminal)
        with suppress(OSError):  # how a terminal says that the command has ended
            while chunk := os.read(reader, 65536):
                output += chunk
    os.close(reader)
    if not output:
        sys.exit(f"`{command}` failed")
    return output.decode().replace("\r\n", "\n").strip()


def record(folder: Path) -> dict[str, str]:
    (folder / "old.xdpp").write_text(OLD)
    (folder / "edge.xdpp").write_text(NEW)
    diff, top = "xdpp diff old.xdpp edge.xdpp", "xdpp top --dev eth0"
    stop = threading.Event()
    with socket.create_server((HOST, 443), backlog=64):
        in_a_terminal("xdpp apply edge.xdpp --dev eth0 --mode native", folder)
        sender = threading.Thread(target=send_traffic, args=(stop,))
        sender.start()
        try:
            samples = in_a_terminal(f"{top} --interval {INTERVAL_MS}ms --count {SAMPLES}", folder)
        finally:
            stop.set()
            sender.join()
    last = re.split(r"\n(?=.*native mode)", samples)[-1]
    return {diff: in_a_terminal(diff, folder), top: last}


def draw(outputs: dict[str, str]) -> str:
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        console = Console(file=nowhere, width=WIDTH, record=True)
        parts = (
            Text.assemble(("$ ", "green"), (command, "bold"), "\n", Text.from_ansi(output))
            for command, output in outputs.items()
        )
        console.print(Text("\n\n").join(parts))
    # rich's own template fetches a font, and names its home page.
    template = re.sub(r"@font-face \{\{.*?\}\}|<!--.*?-->", "", CONSOLE_SVG_FORMAT, flags=re.S)
    template = template.replace("Fira Code", "DejaVu Sans Mono, Menlo, Consolas")
    svg = console.export_svg(title="", theme=THEME, code_format=template, unique_id="xdpp")
    return re.sub(r"\s+\n", "\n", svg)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        isolate(folder)
        try:
            outputs = record(folder)
        finally:
            subprocess.run(["umount", "--lazy", folder / "bpf"], check=True)
    PICTURE.parent.mkdir(exist_ok=True)
    PICTURE.write_text(draw(outputs), encoding="utf-8")


if __name__ == "__main__":
    main()
