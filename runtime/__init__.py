"""Puts a build into the kernel and reads it back. Needs no compiler."""
