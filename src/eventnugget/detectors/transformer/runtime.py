"""Running graphs with onnxruntime."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from numpy.typing import NDArray

Session = Callable[[Mapping[str, Any]], list[NDArray[Any]]]
"""Takes a graph's inputs by name, and gives its outputs in order."""


def start_session(graph: bytes) -> Session:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # each of our threads runs a batch of its own
    options.enable_mem_pattern = False  # shapes change with every batch
    options.enable_cpu_mem_arena = False  # each graph would keep the most memory that it ever needed
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.log_severity_level = 4  # failures are raised as well
    # From bytes and not from a path, so that a graph cannot name other files to read.
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    session._model_bytes = None  # it keeps this copy only in order to start again on another device
    return partial(session.run, None)


@cache
def _onnxruntime() -> Any:
    # Without this, onnxruntime stores a device id in the home folder, and queues telemetry, when it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows has a second channel, which that variable leaves on

    # All graphs and threads share one arena. The C library's heaps, of which each thread has one, waste far more.
    memory = onnxruntime.OrtMemoryInfo(
        "Cpu", onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    )
    tight = onnxruntime.OrtArenaCfg({"max_dead_bytes_per_chunk": 4096})  # or a tensor may take twice its size
    with suppress(RuntimeError):  # the program has registered one already
        onnxruntime.create_and_register_allocator(memory, tight)
    return onnxruntime
