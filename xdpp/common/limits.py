"""The sizes past which xdpp refuses its input."""

POLICY_BYTES = 16_000_000
RULES = 20_000
DEPTH = 64
LIST_BYTES = 512_000_000
LIST_ENTRIES = 20_000_000

# With every `let` written out. A chain of them can double at each step.
TESTS_IN_POLICY = 1_000_000
