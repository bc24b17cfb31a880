"""`xdpp top`: samples of a running policy, and their view in a terminal."""

from xdpp.commands.top.sampling import Sample, Sampler
from xdpp.commands.top.screen import full_screen
from xdpp.commands.top.traffic import Traffic
from xdpp.commands.top.view import View

__all__ = ["Sample", "Sampler", "Traffic", "View", "full_screen"]
