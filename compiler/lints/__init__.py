"""Warnings of what is legal, but probably not meant. One kind a file."""
