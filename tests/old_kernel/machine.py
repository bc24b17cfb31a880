"""Boots Linux 6.1 under qemu, and runs some cases there."""

import json
import os
import pickle
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.files import ROOT
from tests.support.qemu import Image

KERNEL = Path(os.environ.get("XDPP_OLD_KERNEL", ROOT / ".cache/linux-6.1"))  # an unpacked .deb


def run_cases(cases, folder, *, with_netfilter=False, packages=()):
    """Each case's result. An exception in any of them fails the test."""
    if not KERNEL.exists() and not os.environ.get("CI"):
        pytest.skip("apt has no Linux 6.1 here; unpack one, and name it in XDPP_OLD_KERNEL")
    image = Image(KERNEL, folder)
    image.add_python(*packages)
    if with_netfilter:
        image.add_modules("net/**/*.ko", "lib/*.ko", "crypto/crc32c*.ko", "drivers/net/veth.ko")
        image.add_network_tools()
    (image.root / "cases").write_bytes(pickle.dumps(cases))
    command = image.boot_command(Path(__file__).with_name("guest.py"))
    command += ["-cpu", "Nehalem,+rdrand"]  # as numpy needs; and Python needs random numbers
    console = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=400)
    found = re.search(rb"RESULTS (.*)", console.stdout)
    assert found, console.stdout[-3000:] + console.stderr
    results = json.loads(found[1])
    assert results.pop("release").startswith("6.1.")
    errors = [f"{name}: {result['error']}" for name, result in results.items() if "error" in result]
    assert not errors, "\n".join(errors[:3])
    return results
