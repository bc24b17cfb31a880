"""`xdpp metrics`."""
