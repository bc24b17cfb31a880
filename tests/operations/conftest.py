import pytest

from tests.kernel.conftest import net, own_mounts, pins
from tests.support.operating import Watched

__all__ = ["net", "own_mounts", "pins"]


@pytest.fixture(scope="session")
def builds_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("builds")


@pytest.fixture
def host(net, builds_folder):
    return Watched(net, builds_folder)


@pytest.fixture(params=["native", "iptables"])
def mode(request):
    return request.param
