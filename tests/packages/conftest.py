import pytest

from tests.packages.debian import Root, Server, built, later_version

_PACKAGES = "xdpp-runtime", "xdpp"


@pytest.fixture(scope="session")
def roots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roots")
    yield folder
    Root(folder).delete()


@pytest.fixture(scope="session")
def bare(roots):
    return Root.bootstrap(roots / "bare")


@pytest.fixture(scope="session")
def minimal(bare, roots):
    """With xdpp-runtime and what it depends on."""
    return bare.copy(roots / "minimal").install(built("xdpp-runtime"))


@pytest.fixture(scope="session")
def recommended(minimal, roots):
    return minimal.copy(roots / "recommended").install("ipset", "iptables")


@pytest.fixture(scope="session")
def full(recommended, roots):
    return recommended.copy(roots / "full").install(built("xdpp"))


@pytest.fixture(scope="session")
def later(roots):
    return {each: later_version(built(each), roots) for each in _PACKAGES}


@pytest.fixture
def serve(net, pins, tmp_path, monkeypatch):
    """Puts a copy of a root on the network's host. The checkout's xdpp then sees its state."""
    copy = Root(tmp_path / "root")

    def made(root):
        monkeypatch.setenv("XDPP_STATE_DIR", str(copy.path / "var/lib/xdpp"))
        return Server(root.copy(copy.path), net.host, pins)

    yield made
    net.close()  # ends what runs in it
    copy.delete()
