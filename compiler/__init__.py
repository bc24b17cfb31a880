"""From policy text to a build. Deterministic, unprivileged, and unaware of any kernel."""
