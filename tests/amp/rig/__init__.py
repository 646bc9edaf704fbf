"""A real Amp on loopback. README.md, one folder up, shows how tests use it."""

from .installation import APRIL, MARCH, NETWORK, PATIENCE, WORKERS, Amp, QueryError
from .reader import Reader

__all__ = ["APRIL", "MARCH", "NETWORK", "PATIENCE", "WORKERS", "Amp", "QueryError", "Reader"]
