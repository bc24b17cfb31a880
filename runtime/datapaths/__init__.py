"""The places where a build can filter, behind the protocols of protocols.py."""
