import io
from pathlib import Path

import pytest

from xdpp.common.diagnostics import PolicyError, Reporter, Span
from xdpp.lists.reader import read_list
from xdpp.lists.request import Filter, ListRequest

FORMATS = Path(__file__).parent / "formats"
CLAUSE = Span("policy.xdpp", 3, 9, 11, 'set s = file "feed"')


def request(where=(), **options):
    filters = tuple(Filter(*test, CLAUSE) for test in where)
    return ListRequest("feed", CLAUSE, filters=filters, **options)


def stream(content):
    return io.BytesIO(content.encode() if isinstance(content, str) else content)


def read(content, **clause):
    """The list, and the warnings."""
    reporter = Reporter()
    return read_list(stream(content), request(**clause), reporter), reporter.diagnostics


def prefixes(content, **clause):
    """As one string, with single addresses bare."""
    shown = (
        found.family.format(found.address) if found.length == found.family.bits else str(found)
        for found in read(content, **clause)[0].addresses.prefixes()
    )
    return " ".join(shown)


def refusal(content, **clause):
    with pytest.raises(PolicyError) as failure:
        read(content, **clause)
    [diagnostic] = failure.value.diagnostics
    return diagnostic


def outcome(content, **clause):
    """All that a caller can see."""
    try:
        return read(content, **clause)
    except PolicyError as failure:
        return failure.diagnostics
