"""End-to-end experiments under real floods, between two throwaway namespaces."""
