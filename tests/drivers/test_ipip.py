"""nginx in the guest, whose kernel has IPIP, behind the farm's router and balancer."""

from pathlib import Path

import pytest

from bench.farm import CLIENTS, FAR_BACKENDS, commands_for, ip, nginx_settings
from tests.runtime.forwarding.conftest import OperatedFarm
from xdpp.commands.run.probes import fault_of
from xdpp.model.policy import IPIP, Tunnel

pytestmark = pytest.mark.kernel


@pytest.fixture
def farm(guest, pins, tmp_path):
    with OperatedFarm(tmp_path, is_routed=True) as made:
        ip(made.router, "link delete port11", "link delete port12")
        guest.outside.ip(f"link set eth0 netns {made.router.namespace.path}")
        made.callback(ip, made.router, f"link set eth0 netns {guest.outside.namespace.path}")
        ip(made.router, "link set eth0 mtu 1500 master far up")
        guest.ip(
            "link set eth0 up",
            *(f"address add {each}/24 dev eth0" for each in FAR_BACKENDS[4]),
            *(f"address add {each}/64 dev eth0 nodad" for each in FAR_BACKENDS[6]),
            *(f"route add default via {each}" for each in ("198.18.2.1", "2001:db8:2::1")),
        )
        guest.call("start_nginx", nginx_settings(0, 80, logs=True))
        yield made


@pytest.mark.parametrize(
    ("outer", "mode", "more"),
    [
        (4, "native", ""),
        (4, "generic", "from 198.18.7.0/24"),
        (6, "native", ""),
        (6, "generic", ""),
    ],
)
def test_nginx_sees_the_client_replies_directly_and_takes_an_upload(guest, farm, outer, mode, more):
    def fault():
        with farm.balancer.namespace.entered():
            return fault_of(FAR_BACKENDS[outer][0], 80, [Tunnel(IPIP)])

    def uploads(_):
        return [guest.call(Path.read_bytes, Path("/tmp/nginx/upload"))]

    assert fault()
    guest.call("run", "sh", "-e", text=commands_for(f"IPIP over IPv{outer}"))
    assert fault() is None
    web = f"rule web: balance web{outer} via ipip {more} if dst in service"
    farm.apply(f"rule replies: count if src in service\n{web}", mode=mode)
    for family in (4, 6):
        assert farm.curl(family, 20) == [["0", CLIENTS[family][0], "80"]] * 20
        assert farm.upload(family, 300_000, uploads)
    logged = guest.call(Path.read_text, Path("/tmp/nginx/log"))
    assert set(logged.split()) == {CLIENTS[4][0], CLIENTS[6][0]}
    status = farm.status()
    assert {each.name: each.packets for each in status.rules}["replies"] == 0
    assert all(each.packets for each in status.forwarding.pools[0].backends)
