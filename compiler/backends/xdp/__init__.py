"""The XDP back end: from the optimized program to C, tables and an object file."""
