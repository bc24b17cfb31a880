"""Exact sets of packets, as binary decision diagrams (BDDs)."""
