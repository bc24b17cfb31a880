"""Fuzzes the list reader: python -m tests.fuzz.fuzz_lists CORPUS -max_total_time=600"""

import io
import sys
from pathlib import Path

import atheris
import numpy  # noqa: F401  (imported first, so that it is not instrumented)

with atheris.instrument_imports(include=["xdpp"]):
    from xdpp.common.diagnostics import PolicyError, Reporter, Span
    from xdpp.lists.reader import locate, read_list
    from xdpp.lists.request import Filter, ListRequest

CLAUSE = Span("policy.xdpp", 1)
FIELDS = [None, None, None, None, 1, 2, "address", "cidr"]
FILTERS = [(), (), (Filter(2, ">=", 3, CLAUSE),), (Filter("service", "!=", "EDGE", CLAUSE),)]


def read_and_locate(data):
    """The first byte picks the clause, and the rest is the list."""
    choice, stream = int.from_bytes(data[:1]), io.BytesIO(data[1:])
    request = ListRequest(
        "feed", CLAUSE, FIELDS[choice & 7], FILTERS[choice >> 3 & 3], 0, choice > 127
    )
    reporter = Reporter()
    try:
        found = read_list(stream, request, reporter)
    except PolicyError:
        return
    assert all(map(str, reporter.diagnostics))
    if prefix := next(found.addresses.prefixes(), None):
        assert locate(stream, request, prefix.family, prefix.address)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for sample in (Path(__file__).parents[1] / "lists/formats").iterdir():
        (corpus / sample.name).write_bytes(b"\0" + sample.read_bytes())
    atheris.Setup(sys.argv, read_and_locate)
    atheris.Fuzz()
