"""Many segments that reach a filter as one packet: merged by GRO, or never cut by their sender."""
