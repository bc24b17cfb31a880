"""Puts a build into the raw table and reads it back. Needs neither libbpf nor a BPF file system."""
