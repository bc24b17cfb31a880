"""Loads, attaches, swaps and reads XDP programs."""
