"""The kernel and the host's tools. Nothing here knows of policies."""
