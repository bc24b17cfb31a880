"""The optimizer. Each pass keeps, for every packet, the rules that fire and their effects."""
