"""Exact sets of packets, and what they prove: assertions, warnings, and the optimizer's work."""
