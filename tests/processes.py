import subprocess
import sys
import time
from contextlib import contextmanager


@contextmanager
def process(*arguments, **options):
    started = subprocess.Popen([sys.executable, "-m", *map(str, arguments)], **options)
    try:
        yield started
    finally:
        started.kill()
        started.wait()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)
