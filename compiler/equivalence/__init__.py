"""Proofs: of assertions, of the passes' work, and that two policies act alike."""
