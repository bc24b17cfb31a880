"""Policy text to a checked `Policy`: read, parse, resolve."""
