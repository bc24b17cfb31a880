"""`xdpp metrics`."""

from xdpp.commands.metrics.exposition import format_metrics
from xdpp.commands.metrics.server import serving

__all__ = ["format_metrics", "serving"]
