"""Jinja2 templates, and the fixed C headers that they include."""
