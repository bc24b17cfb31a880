import pytest

from xdpp.runtime.linux.bpf.handles import HASH, Map

pytestmark = pytest.mark.kernel


def test_deleting_goes_on_past_keys_that_are_not_there():
    held = Map.create(HASH, "test", 4, 8)
    held.update({n.to_bytes(4): bytes(4) for n in (1, 2, 5, 6)})
    held.delete(n.to_bytes(4) for n in (0, 1, 3, 4, 5, 5, 6, 7))
    assert [int.from_bytes(key) for key, _ in held.items()] == [2]
