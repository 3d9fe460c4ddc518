"""Where the benchmark keeps its files, and on how many cores it runs. run.sh sets WEIR_PEERS."""

import os
from pathlib import Path

BENCH = Path(__file__).resolve().parent
CACHE = Path(os.environ["WEIR_PEERS"]) / "bench"
BIN = CACHE / "bin"
CORES = len(os.sched_getaffinity(0))
