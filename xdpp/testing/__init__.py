"""Hypothesis strategies and engines, for properties of a policy or of xdpp itself."""
