"""The language server. server.py is the place to start reading."""
