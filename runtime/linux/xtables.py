"""Runs the host's iptables and ipset."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from xdpp.common.errors import XdppError
from xdpp.model.prefix import FAMILIES, Family

VARIANTS = ("nft", "legacy")

_SYSTEM_FOLDERS = ("/usr/sbin", "/sbin")
_LOCK_SECONDS = "30"


class SetIsFull(XdppError):
    pass


@dataclass(frozen=True)
class Iptables:
    variant: str  # empty if the host's has no variants

    @staticmethod
    def chosen(variant: str | None = None, *, as_before: str | None = None) -> "Iptables":
        """The one named; or XDPP_IPTABLES; or the one used before; or the host's."""
        is_installed = as_before in VARIANTS and find_tool(f"iptables-{as_before}-restore")
        variant = variant or os.environ.get("XDPP_IPTABLES") or (as_before if is_installed else "")
        if not variant:
            program = os.path.basename(os.path.realpath(find_tool("iptables-restore") or ""))
            return Iptables(next((each for each in VARIANTS if each in program), ""))
        if variant not in VARIANTS:
            hint = "set XDPP_IPTABLES to nft or legacy, or unset it to use the host's"
            raise XdppError(f"there is no iptables variant `{variant}`", hint)
        return Iptables(variant)

    def __str__(self) -> str:
        return f"iptables-{self.variant}".rstrip("-")

    def save(self, family: Family, table: str = "raw", *, all_tables: bool = False) -> str:
        tool = self._tool(family, "save")
        if not all_tables and self.variant != "nft" and find_tool(tool) and _lacks(family, table):
            return ""  # listing a legacy table would create it
        return _run([tool, "-c", *([] if all_tables else ["-t", table])])

    def restore(self, family: Family, lines: list[str], table: str = "raw") -> None:
        """Changes the table in one step, or not at all."""
        text = "\n".join([f"*{table}", *lines, "COMMIT\n"])
        _run([self._tool(family, "restore"), "--noflush", "--wait", _LOCK_SECONDS], text.encode())

    def _tool(self, family: Family, job: str) -> str:
        return f"{self}-{job}".replace("ip", "ip" if family is Family.IPV4 else "ip6", 1)


def families() -> tuple[Family, ...]:
    return FAMILIES if os.path.isdir("/proc/sys/net/ipv6") else (Family.IPV4,)


def ipset(*arguments: str) -> str:
    return _run(["ipset", *arguments])


def has_ipset() -> bool:
    return find_tool("ipset") is not None


def change_sets(commands: bytes | Iterable[str]) -> None:
    """A failure may leave the first of the commands done."""
    if text := commands if isinstance(commands, bytes) else "\n".join([*commands, ""]).encode():
        _run(["ipset", "-exist", "restore"], text)


def find_tool(tool: str) -> str | None:
    """Its path. An ordinary user's PATH may lack the system's folders."""
    return shutil.which(tool, path=os.pathsep.join([*os.get_exec_path(), *_SYSTEM_FOLDERS]))


def _lacks(family: Family, table: str) -> bool:
    stem = "ip" if family is Family.IPV4 else "ip6"
    try:
        return table not in Path(f"/proc/thread-self/net/{stem}_tables_names").read_text().split()
    except OSError as failure:
        return isinstance(failure, FileNotFoundError)


def _run(command: list[str], text: bytes = b"") -> str:
    tool, *arguments = command
    if not (path := find_tool(tool)):
        raise XdppError(f"{tool} is not installed", "install it: `apt install iptables ipset`")
    # Not a pipe: a tool that gave up half way would end xdpp with SIGPIPE, before any undoing.
    with open(os.memfd_create(tool), "w+b") as given:
        given.write(text)
        given.seek(0)
        result = subprocess.run([path, *arguments], stdin=given, capture_output=True)
    if result.returncode == 0:
        return result.stdout.decode(errors="replace")
    said = " ".join(result.stderr.decode(errors="replace").split())[:500]
    if "Permission denied" in said or "not permitted" in said:
        raise XdppError(f"cannot run {tool}: this needs root", "run as root")
    hint = "`dmesg` may say why; docs/iptables.md lists the kernel modules that xdpp uses"
    kind = SetIsFull if "Hash is full" in said else XdppError
    raise kind(f"{tool} failed: {said}", hint)
