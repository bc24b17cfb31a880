"""Runs `ip` in a network namespace, and returns only when the addresses that it added work."""

import re
import subprocess
import time
from ipaddress import IPv6Address
from pathlib import Path

from xdpp.runtime.linux.system import NetworkNamespace

_ADDED_IPV6 = re.compile(r"^address (?:add|replace) (\w*:[\w:]*)", re.MULTILINE)
_RTF_LOCAL = 0x80000000
_SECONDS = 30


def run_batch(namespace: NetworkNamespace, *commands: str) -> None:
    """A kernel worker finishes an IPv6 address after `ip` has ended, even one that is `nodad`.

    Until then `bind` may fail and packets to it are lost. The worker ends by adding its route.
    """
    text = "\n".join(commands)
    added = set(map(IPv6Address, _ADDED_IPV6.findall(text)))
    with namespace.entered():
        result = subprocess.run(["ip", "-batch", "-"], input=text, capture_output=True, text=True)
        if result.returncode != 0:
            raise RuntimeError(f"ip failed:\n{text}\n{result.stderr}")
        deadline = time.monotonic() + _SECONDS
        while added and (added := added - _local_addresses()):
            if time.monotonic() > deadline:
                raise TimeoutError(f"still tentative: {', '.join(map(str, added))}")
            time.sleep(0.001)


def _local_addresses() -> set[IPv6Address]:
    routes = map(str.split, Path("/proc/thread-self/net/ipv6_route").read_text().splitlines())
    return {IPv6Address(int(each[0], 16)) for each in routes if int(each[8], 16) & _RTF_LOCAL}
