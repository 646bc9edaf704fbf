"""Measures the gateway beside its peers. ../README.md gives the method."""
