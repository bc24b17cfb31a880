"""What watches a running policy: Prometheus metrics, and the loop behind `xdpp run`."""
