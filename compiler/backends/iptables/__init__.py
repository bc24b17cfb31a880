"""The fallback: a policy as input for iptables-restore, ip6tables-restore and ipset restore."""
