"""xdpp."""
