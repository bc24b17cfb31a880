"""What reading a capture gives: frames, or an error."""

from typing import NamedTuple


class CapturedFrame(NamedTuple):
    time: int  # nanoseconds since 1970
    data: bytes  # an Ethernet frame, as far as the snap length kept it
    wire_length: int  # what `data` would measure had nothing been cut


class CaptureError(Exception):
    """The capture cannot be read. The message says why, and `hint` what to do."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.hint = hint


def damaged(cause: str) -> CaptureError:
    return CaptureError(
        f"the capture is damaged: {cause}", "copy it again in binary mode, or mend it with pcapfix"
    )
