"""Measures the gateway beside its peers. docs/performance.md gives the method."""
