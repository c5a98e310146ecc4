"""Where detection spends its time, and how close it comes to the int8 peak that this CPU reaches."""

import json
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from math import prod
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from common import data_parser, print_hardware
from onnx import helper

import eventnugget
from eventnugget.detectors.loading import locate
from eventnugget.system.cores import available_cores

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

INT8_PRODUCTS = ("DynamicQuantizeMatMul", "MatMulIntegerToFloat")
FLOAT_PRODUCTS = ("MatMul", "FusedMatMul", "Gemm", "LSTM")


def peak_rate(threads: int, work: float) -> float:
    """Multiply-adds a second of bare int8 products, at the best of several shapes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    rates = []
    for rows, inner, columns in [(128, 384, 1536), (128, 1024, 1024), (512, 1024, 1024)]:
        graph = helper.make_graph(
            [helper.make_node("MatMulInteger", ["a", "b"], ["c"])],
            "peak",
            [helper.make_tensor_value_info("a", onnx.TensorProto.UINT8, [rows, inner])],
            [helper.make_tensor_value_info("c", onnx.TensorProto.INT32, [rows, columns])],
            [onnx.numpy_helper.from_array(np.ones((inner, columns), np.int8), "b")],
        )
        model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 20)])
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        calls = 1 + int(work / (rows * inner * columns))
        with ThreadPoolExecutor(threads) as pool:
            started = time.perf_counter()
            list(pool.map(session.run, [None] * calls, [{"a": np.ones((rows, inner), np.uint8)}] * calls))
        rates.append(calls * rows * inner * columns / (time.perf_counter() - started))
    return max(rates)


def profile(model: Path, dev: Path, scratch: Path) -> tuple[Counter[str], int]:
    """Seconds by operator on one thread, and the int8 multiply-adds that were done."""
    sessions, session_class = [], onnxruntime.InferenceSession

    def profiled(graph: bytes, options: onnxruntime.SessionOptions, **rest: object) -> onnxruntime.InferenceSession:
        options.enable_profiling, options.profile_file_prefix = True, str(scratch / f"profile{len(sessions)}")
        sessions.append(session_class(graph, options, **rest))
        return sessions[-1]

    with mock.patch("onnxruntime.InferenceSession", profiled):
        detector = eventnugget.load(model)
    list(detector.pipe(eventnugget.read(dev), workers=1))
    seconds, multiply_adds = Counter(), 0
    for event in (event for session in sessions for event in json.loads(Path(session.end_profiling()).read_text())):
        if event.get("cat") == "Node":
            details = event["args"]
            seconds[details["op_name"]] += event["dur"] / 1e6
            if details["op_name"] in INT8_PRODUCTS:
                (source,), (result,) = (details[f"{end}_type_shape"][0].values() for end in ("input", "output"))
                multiply_adds += prod(source) * result[-1]
    return seconds, multiply_adds


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    print_hardware()
    dev, model, cores = (
        arguments.data / "corpora" / "tac-open" / "dev.jsonl",
        locate(arguments.model),
        available_cores(),
    )
    detector, total = eventnugget.load(model), {}
    with tempfile.TemporaryDirectory() as scratch:
        for workers in (1, cores, 1, cores):
            started = time.perf_counter()
            eventnugget.write(detector.pipe(eventnugget.read(dev), workers=workers), Path(scratch, "out.jsonl"))
            total[workers] = time.perf_counter() - started
        seconds, multiply_adds = profile(model, dev, Path(scratch))
    print(f"End to end: {total[1]:.2f} s on one thread, {total[cores]:.2f} s on {cores}")
    for operator, spent in seconds.most_common(8):
        print(f"  {operator}: {spent / total[1]:.1%}")
    products = sum(seconds[operator] for operator in INT8_PRODUCTS + FLOAT_PRODUCTS)
    print(f"Outside the matrix products, on one thread: {1 - products / total[1]:.0%}")
    rate, peak = multiply_adds / total[cores], peak_rate(cores, multiply_adds)
    print(f"int8 multiply-adds: {rate / 1e9:.0f} G/s, {rate / peak:.0%} of peak, {peak / 1e9:.0f} G/s")


if __name__ == "__main__":
    main()
