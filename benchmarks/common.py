"""What the benchmarks share: their arguments, the hardware's name, and measuring a command."""

import argparse
import compileall
import os
import platform
import random
import re
import subprocess
import sys
import time
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import eventnugget
from eventnugget.system.cores import available_cores

SECONDS_BETWEEN_SAMPLES = 1


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds corpora/")
    parser.add_argument("--model", help="default: the bundled model")
    return parser


def add_beside_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--beside", metavar="PYTHON", help="an interpreter with another release of eventnugget")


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
    # Another interpreter must not be pointed at this release's source.
    environment = os.environ | ({} if python == sys.executable else {"PYTHONPATH": ""})
    command, started = [python, "-m", "eventnugget", *map(str, arguments)], time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
    with ThreadPoolExecutor(1) as pool:
        ending, together = pool.submit(lambda: (os.wait4(process.pid, 0), time.perf_counter())), 0.0
        while not wait([ending], SECONDS_BETWEEN_SAMPLES).done:
            together = max(together, megabytes_with_forks(process.pid))
    (_, status, usage), ended = ending.result()
    if status:
        raise RuntimeError(f"eventnugget {arguments} failed")
    largest = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(ended - started, usage.ru_utime + usage.ru_stime, max(largest, together))


def megabytes_with_forks(pid: int) -> float:
    """What a process and its forks hold on Linux, where a page that they share counts once."""
    try:
        forks = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        sizes = "".join(Path(f"/proc/{each}/smaps_rollup").read_text() for each in (pid, *forks))
    except OSError:  # it has just ended, or this is another system
        return 0
    return sum(map(int, re.findall(r"^Pss: +(\d+)", sizes, re.MULTILINE))) * 1024 / 1e6


def compile_package() -> None:
    """Write the bytecode, as an install does, so that no timed process spends its time on that."""
    compileall.compile_dir(Path(eventnugget.__file__).parent, quiet=1)


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def word_count(texts: Iterable[str]) -> int:
    return sum(len(text.split()) for text in texts)


def unlabelled_texts(data: Path) -> Iterator[str]:
    """English of many genres, which no threshold was tuned on."""
    for path in sorted((data / "corpora" / "unlabelled").glob("*.jsonl"), reverse=True):
        yield from (document.text for document in eventnugget.read(path))


def articles(data: Path, words: int) -> list[str]:
    """Texts from all over the varied part of the unlabelled corpus, with at least so many words if it has them."""
    texts = [document.text for document in eventnugget.read(data / "corpora" / "unlabelled" / "varied.jsonl")]
    random.Random(0).shuffle(texts)
    counts = list(accumulate(len(text.split()) for text in texts))
    return texts[: bisect_left(counts, words) + 1]


def model_option(model: str | None) -> list[str]:
    return ["-m", model] if model else []
