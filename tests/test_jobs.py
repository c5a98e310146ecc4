import errno
import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import distributed
import filelock
import pytest
from processes import process, wait_until
from toy import toy_corpus

import eventnugget
from eventnugget.detectors.transformer.model import TransformerModel

JOB = Path("out.csv.unfinished")


@pytest.fixture
def detect(run, model):
    eventnugget.write(toy_corpus(3000), "in.jsonl")
    return lambda *options, output="out.csv": run("detect", "in.jsonl", "-m", model, "-o", output, *options)


@pytest.fixture
def undisturbed(detect):
    def output(*options):
        assert detect(*options, output="undisturbed.csv").code == 0
        return Path("undisturbed.csv").read_bytes()

    return output


@pytest.fixture
def passages_seen(monkeypatch):
    seen, find = [], TransformerModel.find
    monkeypatch.setattr(
        TransformerModel, "find", lambda self, texts, *a, **k: seen.extend(texts) or find(self, texts, *a, **k)
    )
    return seen


def replace_line(number, line):
    lines = Path("in.jsonl").read_text().splitlines()
    lines[number - 1] = line
    Path("in.jsonl").write_text("\n".join(lines))


def stop_at_a_bad_record(detect):
    replace_line(2500, "{")
    assert detect("--workers", 2).refused("in.jsonl, line 2500")
    assert not Path("out.csv").exists()
    replace_line(2500, '{"text": "The baker married in the spring."}')


def journal_lines():
    return sum(path.read_bytes().count(b"\n") for path in JOB.glob("journal-*"))


def test_the_output_is_the_same_for_any_number_of_workers(undisturbed):
    assert undisturbed("--workers", 1) == undisturbed("--workers", 5)


@pytest.mark.parametrize("one_document", [False, True])
def test_a_killed_job_goes_on_where_it_stopped(detect, undisturbed, model, one_document):
    corpus = toy_corpus(8000)
    eventnugget.write(
        [eventnugget.Document("long", "".join(d.text for d in corpus))] if one_document else corpus, "in.jsonl"
    )
    with process("eventnugget", "detect", "in.jsonl", "-m", model, "-o", "out.csv", "--workers", 1):
        wait_until(lambda: journal_lines() > 3)
    assert not Path("out.csv").exists()
    assert "Resuming" in detect().err
    assert Path("out.csv").read_bytes() == undisturbed()
    assert sorted(path.name for path in Path().iterdir()) == ["in.jsonl", "out.csv", "undisturbed.csv"]


def test_a_bad_record_keeps_the_work_before_it(detect, undisturbed, passages_seen):
    stop_at_a_bad_record(detect)
    passages_seen.clear()
    assert detect().code == 0
    assert 500 < len(passages_seen) < 1100
    assert Path("out.csv").read_bytes() == undisturbed()


def test_a_changed_input_is_noticed(detect, undisturbed):
    stop_at_a_bad_record(detect)
    replace_line(1000, '{"text": "Gunmen killed the baker."}')
    assert "input has changed" in detect().err
    assert Path("out.csv").read_bytes() == undisturbed()


def test_a_changed_option_is_noticed(detect, undisturbed):
    stop_at_a_bad_record(detect)
    assert "other options" in detect("--realis", "Other").err
    assert Path("out.csv").read_bytes() == undisturbed("--realis", "Other")


def test_a_changed_model_is_noticed(detect, run):
    stop_at_a_bad_record(detect)
    replace_line(1, "{")
    assert "another model" in run("detect", "in.jsonl", "-o", "out.csv").err


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-1], lambda b: b[:9000] + b[9000:].replace(b"[1", b"[2")]
)
def test_a_damaged_journal_is_used_up_to_the_damage(detect, undisturbed, damage):
    stop_at_a_bad_record(detect)
    (journal,) = JOB.glob("journal-*")
    journal.write_bytes(damage(journal.read_bytes()))
    assert detect().code == 0
    assert Path("out.csv").read_bytes() == undisturbed()


def test_skip_bad_lists_what_it_skipped(detect):
    replace_line(2, "{")
    Path("in.jsonl").write_bytes(Path("in.jsonl").read_bytes() + b'\n{"text": "caf\xe9"}\n{"text": "last"}')
    result = detect("--skip-bad", output="out.jsonl")
    assert result.code == 0 and "line 2: not valid JSON" in result.err and "line 3001: not valid utf-8" in result.err
    assert len(list(eventnugget.read("out.jsonl"))) == 3000


def test_a_full_disk_is_a_clear_error_and_keeps_the_work(detect, undisturbed, monkeypatch, passages_seen):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert detect().refused("No space left", "free some space")
    assert not Path("out.csv").exists()
    passages_seen.clear()
    assert detect().code == 0 and not passages_seen
    assert Path("out.csv").read_bytes() == undisturbed()


def test_two_jobs_cannot_share_an_output(detect):
    JOB.mkdir()
    with filelock.FileLock(JOB / "lock"):
        assert detect().refused("another job")


def test_cuda_without_a_provider_says_why(detect, monkeypatch):
    monkeypatch.setattr("onnxruntime.get_available_providers", lambda: ["CPUExecutionProvider"])
    assert detect("--device", "cuda").refused("onnxruntime-gpu")


LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_a_dask_cluster_that_loses_a_worker_and_then_its_scheduler(detect, undisturbed, model):
    eventnugget.write(toy_corpus(12_000), "in.jsonl")
    expected = undisturbed()
    with ExitStack() as stack:
        start = lambda *arguments: stack.enter_context(process(*arguments, stderr=subprocess.DEVNULL))  # noqa: E731
        scheduler = start("dask", "scheduler", "--port", 0, "--scheduler-file", "cluster.json", *LOOPBACK)
        wait_until(lambda: Path("cluster.json").exists() and Path("cluster.json").read_text().endswith("}"))
        address = json.loads(Path("cluster.json").read_text())["address"]
        workers = [start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        command = ["eventnugget", "detect", "in.jsonl", "-m", model, "-o", "out.csv", "--scheduler", address]

        with process(*command) as job:
            wait_until(lambda: journal_lines() > 5)
            workers[0].kill()
            assert job.poll() is None and job.wait(120) == 0
        assert Path("out.csv").read_bytes() == expected

        Path("out.csv").unlink()
        with process(*command, stderr=subprocess.PIPE, text=True) as job:
            wait_until(lambda: journal_lines() > 5)
            scheduler.kill()
            messages = job.communicate(timeout=120)[1]
        assert job.returncode == 1 and "the cluster failed" in messages and "Traceback" not in messages
    assert "Resuming" in detect().err
    assert Path("out.csv").read_bytes() == expected
