"""Proves that the bytecode of a build does what its policy says. docs/proof.md has the method."""
