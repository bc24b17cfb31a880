"""Four times the warnings take four times the work, which is counted in calls."""

import sys
from itertools import count

import pytest

from bench.changes import WARNED, warned_policy
from tests.support.analysis import warnings_of


def calls_to_check(text, slug, expected):
    calls = count()
    sys.setprofile(lambda *_: next(calls))
    try:
        found = warnings_of(text)
        printed = [(str(each), each.to_json()) for each in found if each.code.slug == slug]
    finally:
        sys.setprofile(None)
    assert len(printed) == expected
    return next(calls)


@pytest.mark.parametrize("slug", WARNED)
def test_each_further_warning_costs_as_much_as_the_last(slug):
    warnings_of(warned_policy(slug, 2))  # fills the caches
    few, more, most = (calls_to_check(warned_policy(slug, n), slug, n) for n in (20, 80, 320))
    assert most - more < 4.2 * (more - few)
