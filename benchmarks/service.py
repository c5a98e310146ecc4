"""Latency and throughput of `serve` on loopback, with the clients on the same machine."""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import quantiles

import httpx
from common import data_parser, print_hardware

import eventnugget


def load(client: httpx.Client, name: str, texts: list[str], clients: int) -> None:
    def latency(text: str) -> float:
        started = time.perf_counter()
        client.post("/detect", json={"text": text}).raise_for_status()
        return 1000 * (time.perf_counter() - started)

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        percentiles = quantiles(pool.map(latency, texts), n=100)
    elapsed, words = time.perf_counter() - started, sum(len(text.split()) for text in texts)
    rates = f"{len(texts) / elapsed:.0f} requests/s, {words / elapsed:,.0f} words/s"
    print(f"{name}: median {percentiles[49]:.0f} ms, 95th percentile {percentiles[94]:.0f} ms, {rates}")


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    print_hardware()
    texts = [document.text for document in eventnugget.read(arguments.data / "corpora" / "tac-open" / "dev.jsonl")]
    command = [sys.executable, "-m", "eventnugget", "serve", "-m", arguments.model or "en", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stderr.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=600) as client:
                for clients in (1, 8, 32):
                    load(client, f"{clients} at a time", texts, clients)
                with ThreadPoolExecutor(1) as background:
                    large = background.submit(client.post, "/detect", json={"text": "\n\n".join(texts * 3)})
                    load(client, "1 at a time, beside a large request", texts[::4], 1)
                    if large.done():
                        print("The large request ended first, so the last row is not valid")
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
