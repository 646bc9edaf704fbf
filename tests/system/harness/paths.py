"""Where the source and the programs under test are."""

import os
from pathlib import Path

SOURCE_DIR = Path(__file__).resolve().parents[3]
BUILD_DIR = Path(os.environ.get("AMPGW_BUILD_DIR", SOURCE_DIR / "build"))
BIN_DIR = Path(os.environ.get("AMPGW_BIN_DIR", BUILD_DIR / "bin"))

# A raw dataset from block 0, with the tables blocks, logs and transactions.
RAW_MANIFEST = SOURCE_DIR / "examples/manifests/eth.json"
