#!/usr/bin/env python3
"""Streams requests through one `weir run --batch`, whose variable keeps a running total.

    python3 examples/stream.py [PATH_TO_WEIR]
"""

import json
import subprocess
import sys
from pathlib import Path

program = sys.argv[1] if len(sys.argv) > 1 else "weir"
graph = Path(__file__).with_name("running_total.json")

with subprocess.Popen([program, "run", str(graph), "--batch", "-", "--plain"],
                      stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8") as weir:
    assert weir.stdin and weir.stdout
    for x in (1.5, 2, float("nan"), 4):
        print(json.dumps({"feed": {"x": x}}), file=weir.stdin, flush=True)
        answer = json.loads(weir.stdout.readline())
        if "error" in answer:
            print(f"{x}: refused by {answer['error']['node']}")
        else:
            print(f"{x}: total {answer['outputs']['total']:g}")
