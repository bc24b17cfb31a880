import pytest

from xdpp.runtime.datapaths.xdp import hooks as tc_hooks
from xdpp.runtime.doctor import replies


@pytest.fixture(params=["tcx", "clsact"])
def hooks(request, monkeypatch):
    """The second, for what this process applies, is the way of a kernel before 6.6."""
    if request.param == "clsact":
        for module in (tc_hooks, replies):
            monkeypatch.setattr(module, "has_tcx", lambda _: False)
    return request.param
