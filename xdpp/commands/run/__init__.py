"""What `xdpp run` watches: files and backends."""
