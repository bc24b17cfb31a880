"""The time for which an unconfirmed policy runs."""

import time
from dataclasses import dataclass
from functools import cached_property


@dataclass
class Trial:
    duration: int  # nanoseconds

    @cached_property
    def deadline(self) -> int:
        """On the monotonic clock. The time runs from the first asking, so loading takes none."""
        return time.monotonic_ns() + self.duration
