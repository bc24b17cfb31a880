"""Other firewalls' rules, as data."""
