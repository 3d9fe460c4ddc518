"""Where the benchmark keeps its files. run.sh sets WEIR_PEERS."""

import os
from pathlib import Path

BENCH = Path(__file__).resolve().parent
CACHE = Path(os.environ["WEIR_PEERS"]) / "bench"
BIN = CACHE / "bin"
