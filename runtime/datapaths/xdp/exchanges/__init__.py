"""What `reply` needs beside the XDP program: its table, and the tc programs that keep it."""
