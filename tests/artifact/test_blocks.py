import numpy as np
import pytest

from xdpp.artifact.tables import blocks
from xdpp.model.ranges import Ranges


@pytest.mark.parametrize("at_once", [100, 2**16])
def test_every_key_finds_one_slot_in_a_bucket_of_its_own(at_once, monkeypatch):
    monkeypatch.setattr(blocks, "_KEYS_AT_ONCE", at_once)
    firsts = np.random.default_rng(1).integers(0, 2**32 - 20, 50_000)
    addresses = Ranges.from_arrays(firsts, firsts + firsts % 20)
    keys, members = blocks._pieces(addresses, 10**6)
    assert np.unpackbits(members.view(np.uint8)).sum() == addresses.size
    buckets = int(len(keys) / 2 / 0.85)
    owners = blocks._cuckoo(keys, buckets)
    slots = np.flatnonzero(owners >= 0)
    numbers, choices = np.divmod(owners[slots], 2)
    assert sorted(numbers) == list(range(len(keys)))
    hashes = keys[numbers].astype(np.int64) * np.array(blocks._MULTIPLIERS)[choices] % 2**28
    assert (hashes * buckets >> 28 == slots // 2).all()
