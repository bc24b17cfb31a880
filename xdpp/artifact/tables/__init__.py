"""Lookup tables of addresses, for the compiler and the runtime. tables.h searches them."""
