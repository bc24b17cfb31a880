"""libbpf, as a few small classes."""
