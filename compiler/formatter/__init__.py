"""`xdpp fmt`: the one layout."""
