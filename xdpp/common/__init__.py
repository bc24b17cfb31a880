"""What every layer uses: errors, diagnostics, limits and files."""
