"""The state directory: what was applied, so that it can be applied again."""
