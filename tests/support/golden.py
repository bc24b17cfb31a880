"""Compares text with a stored copy. XDPP_UPDATE_GOLDEN=1 stores the new text instead."""

import os


def assert_golden(path, text):
    if os.environ.get("XDPP_UPDATE_GOLDEN"):
        path.write_text(text)
    assert text == path.read_text()
