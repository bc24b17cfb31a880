"""`xdpp verify`: tests the compiled forms of one policy against the reference."""
