import pytest

from tests.support.gateway import Gateway


@pytest.fixture
def gateway(net):
    made = Gateway(net, path_mtu=1500)
    net.host.sysctl("net.netfilter.nf_conntrack_tcp_loose", 0)
    return made
