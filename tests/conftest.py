import ctypes
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests.support.files import write_policy
from tests.support.gateway import Gateway
from tests.support.iptables import VARIANTS
from tests.support.network import Network
from tests.support.operating import Watched

_NEW_MOUNTS = 0x20000
_NEEDS_ROOT = "kernel tests need root"

# `make fuzz` sets XDPP_FUZZ, for fresh random examples in place of the seeded ones.
settings.register_profile(
    "xdpp",
    derandomize="XDPP_FUZZ" not in os.environ,
    database=None,
    deadline=None,
    print_blob=True,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("xdpp")
sys.setrecursionlimit(5000)


def pytest_runtest_setup(item):
    if item.get_closest_marker("kernel") and os.geteuid() != 0:
        pytest.skip(_NEEDS_ROOT)


def pytest_unconfigure(config):
    """After pytest's own last line, so that a green run is not taken for a whole one."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        skipped = reporter.stats.get("skipped", [])
        if count := sum(_NEEDS_ROOT in str(each.longrepr) for each in skipped):
            text = f"Kernel tests left out: {count}. They need root: `sudo make test`."
            reporter.write_line(text, yellow=True, bold=True)


@pytest.fixture
def policy_file(tmp_path):
    """Writes policy text to a file, and returns its path."""
    return lambda text, name="policy.xdpp": write_policy(tmp_path / name, text)


@pytest.fixture(scope="session")
def own_mounts():
    """Whatever the tests mount goes with this process, however it ends."""
    assert ctypes.CDLL(None).unshare(_NEW_MOUNTS) == 0, "cannot make a mount namespace"
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)


@pytest.fixture
def pins(own_mounts, tmp_path, monkeypatch):
    mount = tmp_path / "bpffs"
    mount.mkdir()
    subprocess.run(["mount", "-t", "bpf", "bpf", mount], check=True)
    monkeypatch.setenv("XDPP_PIN_DIR", str(mount / "xdpp"))
    monkeypatch.setenv("XDPP_STATE_DIR", str(tmp_path / "state"))
    yield mount / "xdpp"
    subprocess.run(["umount", "--lazy", mount], check=True)


@pytest.fixture
def net(pins, tmp_path):
    with Network(tmp_path) as network:
        yield network


@pytest.fixture
def gateway(net):
    return Gateway(net)


@pytest.fixture(scope="session")
def builds_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("builds")


@pytest.fixture
def host(net, builds_folder):
    return Watched(net, builds_folder)


@pytest.fixture(params=["native", "iptables"])
def mode(request):
    return request.param


@pytest.fixture(params=VARIANTS)
def variant(request, monkeypatch):
    monkeypatch.setenv("XDPP_IPTABLES", request.param)
    return request.param
