"""Fuzzes the capture reader: python -m tests.fuzz.fuzz_captures CORPUS -max_total_time=600"""

import gzip
import io
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["xdpp"]):
    from tests.captures.build import SAMPLES
    from xdpp.captures import CaptureError, PcapWriter, read_capture


def read_and_write(data):
    writer = PcapWriter(io.BytesIO())
    with suppress(CaptureError):
        for frame in read_capture(io.BytesIO(data), lambda _: None):
            assert len(frame.data) <= frame.wire_length
            writer.write(frame)


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    for number, sample in enumerate([*SAMPLES, *map(gzip.compress, SAMPLES)]):
        (corpus / f"seed-{number}").write_bytes(sample)
    atheris.Setup(sys.argv, read_and_write)
    atheris.Fuzz()
