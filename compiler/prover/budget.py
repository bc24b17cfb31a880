"""The limits of a proof, and the way out when it cannot go on."""

import resource
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from xdpp.model.units import format_bytes


class Undecided(Exception):
    """The message names the part to blame."""

    place = ""  # in the code

    def __str__(self) -> str:
        return super().__str__() + f", at {self.place}" * bool(self.place)


@dataclass
class Budget:
    seconds: float
    memory: int  # bytes
    progress: Callable[[str], None] = lambda _: None
    task: str = ""
    _start: float = field(default_factory=time.monotonic)

    def begin(self, task: str) -> None:
        self.task = task
        self.progress(task)

    def shortage(self) -> str | None:
        if time.monotonic() - self._start > self.seconds:
            return f"the limit of {self.seconds:g} s"
        if resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 > self.memory:
            return f"the limit of {format_bytes(self.memory)}"
        return None

    def check(self) -> None:
        if limit := self.shortage():
            raise Undecided(f"{limit} was reached in {self.task}")
