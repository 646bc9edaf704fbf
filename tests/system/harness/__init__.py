"""What the system tests share."""

from .gateway import Gateway
from .paths import BIN_DIR, BUILD_DIR, RAW_MANIFEST, SOURCE_DIR
from .server import Server
from .sim import Sim
from .stubs import error_info
from .waiting import wait_until

__all__ = [
    "BIN_DIR",
    "BUILD_DIR",
    "RAW_MANIFEST",
    "SOURCE_DIR",
    "Gateway",
    "Server",
    "Sim",
    "error_info",
    "wait_until",
]
