from unittest.mock import patch

from hypothesis import given, settings, strategies as st

from tests.support.files import policy_of
from xdpp.commands.apply import lockout
from xdpp.commands.apply.ssh import Connection
from xdpp.model.prefix import parse_address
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
