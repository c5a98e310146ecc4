import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import distributed
import filelock
import pytest
from processes import empty_home, local_cluster, process, wait_until
from rule_model import PassagesRead, RuleModel, use_rules
from toy import toy_corpus

import eventnugget

JOB = Path("out.csv.unfinished")


@pytest.fixture
def detect(run, model):
    eventnugget.write(toy_corpus(3000), "in.jsonl")
    return lambda *options, output="out.csv": run("detect", "in.jsonl", "-m", model, "-o", output, *options)


@pytest.fixture(scope="module")
def known_outputs():
    return {}


@pytest.fixture
def undisturbed(detect, known_outputs):
    """Give the output of a job that was never stopped. Tests with the same input and options share one run."""

    def output(*options):
        job = (Path("in.jsonl").read_bytes(), options)
        if job not in known_outputs:
            assert detect(*options, output="undisturbed.csv").code == 0
            known_outputs[job] = Path("undisturbed.csv").read_bytes()
        return known_outputs[job]

    return output


@pytest.fixture
def passages_seen(monkeypatch, detector):
    return PassagesRead(monkeypatch, type(detector.model))


def replace_line(number, line):
    lines = Path("in.jsonl").read_text().splitlines()
    lines[number - 1] = line
    Path("in.jsonl").write_text("\n".join(lines))


@pytest.fixture
def stopped_at_a_bad_record(detect, tmp_path_factory):
    """Leave a job that stopped at a record which has since been mended. It is run once, and then copied."""
    kept = tmp_path_factory.getbasetemp() / "stopped-job"
    replace_line(2500, "{")
    if not kept.exists():
        assert detect("--workers", 2).refused("in.jsonl, line 2500")
        assert not Path("out.csv").exists()
        JOB.rename(kept)
    shutil.copytree(kept, JOB)
    replace_line(2500, '{"text": "The baker married in the spring."}')


def journal_lines():
    return sum(path.read_bytes().count(b"\n") for path in JOB.glob("journal-*"))


def test_the_output_is_the_same_for_any_number_of_workers(undisturbed):
    assert undisturbed("--workers", 1) == undisturbed("--workers", 5)


@pytest.mark.parametrize("one_document", [False, True])
def test_a_killed_job_goes_on_where_it_stopped(detect, undisturbed, model, one_document):
    corpus = toy_corpus(3000)
    eventnugget.write(
        [eventnugget.Document("long", "".join(d.text for d in corpus))] if one_document else corpus, "in.jsonl"
    )
    with process("eventnugget", "detect", "in.jsonl", "-m", model, "-o", "out.csv", "--workers", 1):
        wait_until(lambda: journal_lines() > 3)
    assert not Path("out.csv").exists()
    assert "Resuming" in detect().err
    assert sorted(path.name for path in Path().iterdir()) == ["in.jsonl", "out.csv"]
    assert Path("out.csv").read_bytes() == undisturbed()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.fixture
def forked_job(detect, model):
    """Start a job, and give it with the ids of its forks once it is under way."""
    if sys.platform != "linux":
        pytest.skip("Workers are forked only on Linux.")
    command = ["eventnugget", "detect", "in.jsonl", "-m", model, "-o", "out.csv", "--workers", 3]
    with process(*command, stderr=subprocess.PIPE, text=True, start_new_session=True) as job:
        wait_until(lambda: journal_lines() > 3)
        forks = list(map(int, Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()))
        assert len(forks) == 2
        yield job, forks


@pytest.mark.parametrize(("name", "code"), [("SIGKILL", -9), ("SIGINT", 130), ("SIGTERM", 143)])
def test_a_job_and_its_forks_end_together_and_keep_the_work(detect, undisturbed, forked_job, name, code):
    job, forks = forked_job
    # A terminal signals the whole group, and a kill may hit the parent alone.
    os.kill(job.pid if name == "SIGKILL" else -job.pid, signal.Signals[name])
    assert "Traceback" not in job.communicate()[1] and job.returncode == code
    wait_until(lambda: not any(map(is_running, forks)))
    assert "Resuming" in detect().err
    assert Path("out.csv").read_bytes() == undisturbed()


def test_a_job_outlives_a_fork(undisturbed, forked_job):
    job, forks = forked_job
    os.kill(forks[0], signal.SIGKILL)
    assert "Traceback" not in job.communicate()[1] and job.returncode == 0
    assert Path("out.csv").read_bytes() == undisturbed()


def test_a_job_does_without_forks_that_the_system_refuses(detect, undisturbed, monkeypatch):
    expected = undisturbed()
    monkeypatch.setattr(os, "fork", Mock(side_effect=BlockingIOError), raising=False)
    assert detect("--workers", 3).code == 0 and Path("out.csv").read_bytes() == expected


@pytest.mark.usefixtures("stopped_at_a_bad_record")
def test_a_bad_record_keeps_the_work_before_it(detect, undisturbed, passages_seen):
    passages_seen.clear()
    assert "changed" not in detect().err
    assert 500 < len(passages_seen) < 1100
    assert Path("out.csv").read_bytes() == undisturbed()


@pytest.mark.usefixtures("stopped_at_a_bad_record")
def test_a_changed_input_is_noticed_and_keeps_the_work_before_the_change(detect, undisturbed, passages_seen):
    replace_line(1000, '{"text": "Gunmen killed the baker."}')
    passages_seen.clear()
    assert "input has changed" in detect().err and len(passages_seen) < 2100
    assert Path("out.csv").read_bytes() == undisturbed()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--realis", "Other", "--threshold", 0.99], "Resuming"),
        (["--threshold", 0.001], "other options"),
        (["--triggers-only"], "other options"),
    ],
)
@pytest.mark.usefixtures("stopped_at_a_bad_record")
def test_another_filter_keeps_the_work_and_another_search_does_not(detect, undisturbed, options, message):
    assert message in detect(*options).err
    assert Path("out.csv").read_bytes() == undisturbed(*options)


@pytest.mark.usefixtures("stopped_at_a_bad_record")
def test_a_changed_model_is_noticed(run):
    replace_line(1, "{")
    assert "another model" in run("detect", "in.jsonl", "-o", "out.csv").err


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[:-1], lambda b: b[:9000] + b[9000:].replace(b": 1", b": 2", 1)]
)
@pytest.mark.usefixtures("stopped_at_a_bad_record")
def test_a_damaged_journal_is_redone_where_it_is_damaged(detect, undisturbed, damage):
    (journal,) = JOB.glob("journal-*")
    journal.write_bytes(damage(journal.read_bytes()))
    messages = detect().err
    assert "Resuming" in messages and "changed" not in messages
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


def test_cuda_is_refused(detect):
    assert detect("--device", "cuda").refused("cuda", "--device cpu")
    assert not JOB.exists()


def test_arguments_and_links_are_the_same_after_resuming_and_on_dask(run, monkeypatch):
    folder, seen = use_rules(monkeypatch), PassagesRead(monkeypatch, RuleModel)
    story = "Jos&eacute; will marry in the spring. Gunmen killed the baker. \ud83d She married. "
    records = [json.dumps({"text": story * size}) for size in (1, 400, 2, 600, 3)]

    def detect(output, *options):
        return run("detect", "in.jsonl", "-m", folder, "-o", output, "--any-language", *options)

    Path("in.jsonl").write_text("\n".join([*records, "{"]))
    assert detect("resumed.jsonl", "--workers", 1).refused("line 6")
    Path("in.jsonl").write_text("\n".join(records))
    seen.clear()
    assert "Resuming" in detect("resumed.jsonl").err
    redone = len(seen)
    assert detect("threads.jsonl", "--workers", 3).code == 0 and redone < len(seen) - redone
    with local_cluster() as cluster:
        assert detect("dask.jsonl", "--scheduler", cluster.scheduler_address).code == 0
    expected = Path("threads.jsonl").read_bytes()
    assert (
        b"refers_to" in expected and Path("resumed.jsonl").read_bytes() == Path("dask.jsonl").read_bytes() == expected
    )


LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_a_dask_cluster_that_loses_a_job_then_a_worker_and_then_its_scheduler(detect, undisturbed, model, tmp_path):
    eventnugget.write(toy_corpus(4000), "in.jsonl")
    expected = undisturbed()
    with ExitStack() as stack:
        environment = stack.enter_context(empty_home(tmp_path))

        def start(*arguments):
            return stack.enter_context(process(*arguments, stderr=subprocess.DEVNULL, env=environment))

        scheduler = start("dask", "scheduler", "--port", 0, "--scheduler-file", "cluster.json", *LOOPBACK)
        wait_until(lambda: Path("cluster.json").exists() and Path("cluster.json").read_text().endswith("}"))
        address = json.loads(Path("cluster.json").read_text())["address"]
        workers = [start("dask", "worker", address, "--nthreads", 1, "--no-nanny", *LOOPBACK) for _ in range(2)]
        command = ["eventnugget", "detect", "in.jsonl", "-m", model, "-o", "out.csv", "--scheduler", address]

        with distributed.Client(address, set_as_default=False) as client:

            def models_held():
                plugins = client.run(lambda dask_worker: list(dask_worker.plugins), on_error="ignore")
                return sum("eventnugget" in name for names in plugins.values() for name in names)

            client.wait_for_workers(2, timeout=120)
            with process(*command, env=environment):
                wait_until(lambda: journal_lines() > 5)
                assert models_held() == 2
            wait_until(lambda: models_held() == 0)

            done = journal_lines()
            with process(*command, env=environment) as job:
                wait_until(lambda: journal_lines() > done + 5)
                workers[0].kill()
                assert job.poll() is None and job.wait(120) == 0
            wait_until(lambda: models_held() == 0)
        assert Path("out.csv").read_bytes() == expected

        Path("out.csv").unlink()
        Path("bad.jsonl").write_text('{"text": "The mayor married."}\n' * 1000 + "{")
        with process(*command[:2], "bad.jsonl", *command[3:], "-o", "bad.csv", stderr=subprocess.PIPE) as job:
            (message,) = job.communicate(timeout=120)[1].splitlines()
        assert b"line 1001" in message

        with process(*command, stderr=subprocess.PIPE, text=True) as job:
            wait_until(lambda: journal_lines() > 5)
            scheduler.kill()
            messages = job.communicate(timeout=120)[1]
        assert job.returncode == 1 and "the cluster failed" in messages and "Traceback" not in messages
    assert "Resuming" in detect().err
    assert Path("out.csv").read_bytes() == expected
