from unittest.mock import patch

from hypothesis import given, settings, strategies as st

from tests.support.files import policy_of
from xdpp.commands.apply import lockout
from xdpp.commands.apply.ssh import Connection
from xdpp.model.prefix import Family, parse_address
from xdpp.runtime.linux.interfaces import Device
from xdpp.runtime.linux.topology import tags_above
from xdpp.testing.policy_text import policies

ENDS = [("198.18.0.1", "203.0.113.1"), ("2001:db8::7", "2001:db8:1::11")]


@settings(max_examples=60)
@given(policies(stateful=True), st.sampled_from(ENDS), st.sampled_from([22, 53, 80]))
def test_the_rules_that_are_skipped_do_not_matter(text, ends, port):
    (family, client), (_, server) = map(parse_address, ends)
    case = policy_of(text), {}, Connection(family, client, 4000, server, port)
    found = lockout.lockout(*case)
    with patch.object(lockout, "_is_for_others", return_value=False):
        assert lockout.lockout(*case) == found


def test_the_connection_has_the_tag_of_the_lowest_vlan_device_on_its_way():
    def device(master=None, parent=None, vlan=None):
        return Device("", "", b"", master, parent, {}, vlan=vlan)

    devices = {
        1: device(master=2),
        2: device(),
        3: device(5, 2, 7),
        4: device(None, 3, 9),
        5: device(),
    }
    assert dict(tags_above(devices, 1)) == {1: None, 2: None, 3: 7, 4: 7, 5: 7}
    assert dict(tags_above(devices, 3)) == {3: None, 4: 9, 5: None}

    policy, ssh = policy_of("rule r: drop if vlan == 7"), Connection(Family.IPV4, 1, 4000, 2, 22)
    assert lockout.lockout(policy, {}, ssh) is None
    assert "vlan 7" in lockout.lockout(policy, {}, ssh._replace(vlan=7))


def test_usual_windows_count_and_text_that_ssh_never_sends_does_not():
    def is_refused(condition):
        ssh = Connection(Family.IPV4, 1, 4000, 2, 22)
        return bool(lockout.lockout(policy_of(f"rule r: drop if {condition}"), {}, ssh))

    assert all(map(is_refused, ["syn and tcp.window == 65535", "payload.length == 0"]))
    assert not any(map(is_refused, ["tcp.window == 512", 'payload contains "123456"']))
