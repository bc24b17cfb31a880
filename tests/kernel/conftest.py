import ctypes
import subprocess

import pytest

from tests.support.network import Network

_NEW_MOUNTS = 0x20000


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
