"""`xdpp top`: samples of a running policy, and their view in a terminal."""
