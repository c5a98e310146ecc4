"""What the benchmarks share: their arguments, the hardware's name, and measuring a command."""

import argparse
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from eventnugget.system.cores import available_cores


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds corpora/")
    parser.add_argument("--model", help="default: the bundled model")
    return parser


def print_hardware() -> None:
    info = Path("/proc/cpuinfo").read_text().splitlines() if sys.platform == "linux" else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in info)}
    vectors = [
        flag for flag in ("avx2", "avx512f", "avx512_vnni", "avx_vnni") if flag in fields.get("flags", "").split()
    ]
    name = fields.get("model name", platform.processor())
    cores, python = available_cores(), platform.python_version()
    print(f"Hardware: {name}, {cores} cores, {' '.join(vectors)}; Python {python}")


def measure(*arguments: object, python: str = sys.executable) -> Cost:
    """Run the command line as a new process. Call it early: a child inherits our peak memory."""
    started = time.perf_counter()
    process = subprocess.Popen([python, "-m", "eventnugget", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"eventnugget {arguments} failed")
    return Cost(time.perf_counter() - started, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
