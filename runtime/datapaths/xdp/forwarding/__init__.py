"""The host's side of `steer`, `redirect` and `balance`."""
