import pytest

from tests.iptables.support import VARIANTS
from tests.kernel.conftest import net, own_mounts, pins

__all__ = ["net", "own_mounts", "pins"]


@pytest.fixture(params=VARIANTS)
def variant(request, monkeypatch):
    monkeypatch.setenv("XDPP_IPTABLES", request.param)
    return request.param
