"""The typed policy that every later stage reads."""
