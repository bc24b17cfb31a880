"""The properties catch a fault planted in a template. If one slips by, they have gone blind."""

from random import Random

import pytest

from tests.support.properties import kernel_equals_reference, kernel_equals_reference_over_time
from tests.support.splits import split_kernel_equals_reference
from xdpp.compiler.backends.xdp import backend
from xdpp.testing.policy_text import PolicyWriter

pytestmark = [pytest.mark.kernel, pytest.mark.slow]

STATELESS = {
    "range end": ("match.h", "value - first <= last - first", "value - first < last - first"),
    "absent flags": ("match.h", "(mask | ABSENT)", "mask"),
    "third tag": ("parse.h", "#define MAX_VLAN_TAGS 2", "#define MAX_VLAN_TAGS 3"),
    "ninth header": ("parse.h", "MAX_EXTENSION_HEADERS 8", "MAX_EXTENSION_HEADERS 9"),
    "later fragment": ("parse.h", "unlikely(p->fragment == LATER_FRAGMENT)", "false"),
    "padding": ("parse.h", "return claimed;", "return frame_length;"),
    "ipv4 table": (
        "tables.h",
        "mask_if_below(edges[0], address)",
        "~mask_if_below(address, edges[0])",
    ),
    "ipv6 tree": ("tables.h", "*key + borrow", "*key + 0 * borrow"),
    "stale payload": ("search.h", "end > hay->size ||", ""),
    "priority": ("parse.h", "& 0xfff : ABSENT", ": ABSENT"),
    "bytes": ("counters.h", "counter->bytes += length", "counter->bytes += length & 0x7ff"),
}
SPLIT = {
    "ethertype": ("parse.h", "ethertype = spare.ethertype", "ethertype = 0"),
    "source": ("parse.h", "start + 8, spare", "start + 24, spare"),
}
STATEFUL = {
    "burst": ("meters.h", "moved - now > depth", "moved - now >= depth"),
    "scan threshold": ("meters.h", "PORT_COUNT) == threshold", "PORT_COUNT) + 1 == threshold"),
    "expiry": ("added.h", "kind) > now(CLOCK_COARSE)", "kind)"),
}


def plant(monkeypatch, header, right, wrong):
    headers = backend.fixed_headers()
    text = headers[f"include/{header}"].decode()
    assert text.count(right) == 1
    headers[f"include/{header}"] = text.replace(right, wrong).encode()
    monkeypatch.setattr(backend, "fixed_headers", lambda: headers)


def finds_a_fault(holds, stateful):
    """Whether the property fails for some policy."""
    try:
        for seed in range(60):
            holds(PolicyWriter(Random(seed), stateful).policy(8), seed)
    except AssertionError:
        return True
    return False


@pytest.mark.parametrize("fault", STATELESS)
def test_a_fault_in_matching_is_caught(monkeypatch, fault):
    plant(monkeypatch, *STATELESS[fault])
    assert finds_a_fault(kernel_equals_reference, stateful=False)


@pytest.mark.parametrize("fault", SPLIT)
def test_a_fault_past_the_first_buffer_is_caught(monkeypatch, fault):
    plant(monkeypatch, *SPLIT[fault])
    assert finds_a_fault(split_kernel_equals_reference, stateful=False)


@pytest.mark.parametrize("fault", STATEFUL)
def test_a_fault_in_state_is_caught(monkeypatch, fault):
    plant(monkeypatch, *STATEFUL[fault])
    assert finds_a_fault(kernel_equals_reference_over_time, stateful=True)


@pytest.mark.parametrize(
    ("holds", "stateful"),
    [
        (kernel_equals_reference, False),
        (split_kernel_equals_reference, False),
        (kernel_equals_reference_over_time, True),
    ],
)
def test_the_same_searches_find_nothing_without_a_fault(holds, stateful):
    assert not finds_a_fault(holds, stateful)
