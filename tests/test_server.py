import json
import re
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from processes import empty_home, process
from rule_model import SMALL_MODEL, use_rules
from starlette.testclient import TestClient
from toy import toy_corpus

import eventnugget
from eventnugget.detectors.model import Findings
from eventnugget.server import BODY_LIMIT, create_app

MARRIED = "😀. The mayor married in the spring."


@pytest.fixture
def client(service):
    with httpx.Client(base_url=service, trust_env=False, timeout=60) as client:
        yield client


def test_it_listens_on_loopback_and_describes_itself(service, client):
    assert service.startswith("http://127.0.0.1:")
    assert "Life.Marry" in client.get("/health").json()["model"]["types"]
    assert set(client.get("/openapi.json").json()["paths"]["/detect"]["post"]["responses"]) == {"200", "413", "422"}


def test_one_text_or_a_batch(client):
    one = client.post("/detect", json={"text": MARRIED}).json()
    assert [(nugget["start"], nugget["type"]) for nugget in one["nuggets"]] == [(13, "Life.Marry")]
    assert client.post("/detect", json={"texts": [MARRIED]}).json() == {"documents": [one]}
    assert client.post("/detect", json={"texts": []}).json() == {"documents": []}
    filtered = client.post("/detect", json={"documents": [{"id": 7, "text": MARRIED, "day": 1}], "types": ["Life.Die"]})
    expected = {"id": 7, "text": MARRIED, "day": 1, "detected_language": "en", "nuggets": []}
    assert filtered.json() == {"documents": [expected]}


def test_a_record_names_its_fields_and_keeps_its_numbers(client):
    body = (
        '{"documents": [{"no": 4, "body": "", "sum": 0.12345678901234567890}], "text_field": "body", "id_field": "no"}'
    )
    answer = client.post("/detect", content=body, headers={"content-type": "application/json"})
    assert answer.json()["documents"][0]["id"] == "4" and "0.12345678901234567890" in answer.text


def test_the_description_and_its_page_name_every_field_of_an_answer(client, monkeypatch):
    detector = eventnugget.load(use_rules(monkeypatch))
    text = "Ann will marry in the spring of next year. She married."
    answer = TestClient(create_app(detector)).post("/detect", json={"text": text})
    keys, page = set(re.findall(r'"(\w+)":', answer.text)), client.get("/docs").text
    assert {"refers_to", "event", "realis_score", "detected_language"} <= keys <= set(re.findall("<code>(.*?)<", page))
    assert "//" not in page and "<form" in page


def test_concurrent_clients_get_the_results_of_the_command_line(client, run, model):
    eventnugget.write(toy_corpus(60), "in.jsonl")
    expected = [json.loads(line) for line in run("detect", "in.jsonl", "-m", model).out.splitlines()]
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda record: client.post("/detect", json={"documents": [record]}).json(), expected)
    assert [answer["documents"][0] for answer in answers] == expected


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"{}",
        b'{"text": 5}',
        b'{"text": "caf\xe9"}',
        b'{"text": "a", "texts": []}',
        b'{"text": "a", "treshold": 1}',
        b'{"text": "a", "threshold": NaN}',
        b'{"text": "a", "types": ["\\ud83d"]}',
        b'{"documents": [{"id": "a"}]}',
        b'{"documents": [{"text": "a", "deep": %s}]}' % (b"[" * 900 + b"]" * 900),
        b'{"text": "a", "threshold": 1.5}',
        b"[" * 100_000,
    ],
    ids=lambda body: body[:30],
)
def test_bad_input_gives_422(client, body):
    answer = client.post("/detect", content=body, headers={"content-type": "application/json"})
    assert answer.status_code == 422 and answer.json()["detail"][0]["msg"]


@pytest.mark.parametrize("path", ["/detect", "/"])
@pytest.mark.parametrize("chunked", [False, True])
def test_too_large_a_body_gives_413(client, path, chunked):
    body = b" " * (BODY_LIMIT + 1)
    answer = client.post(path, content=iter([body]) if chunked else body)
    assert answer.status_code == 413
    assert 0 < answer.text.index("over 5 MB") < answer.text.index("<form") if path == "/" else answer.json()["detail"]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        *((host, 200) for host in ["LocalHost", "localhost:80", "127.0.0.1:80", "[::1]:80"]),
        *((host, 400) for host in ["example.org", "localhost.example.org", "127.0.0.1.example.org:80", "[", ""]),
    ],
)
def test_only_this_machines_names_are_answered(client, host, status):
    assert client.get("/health", headers={"host": host}).status_code == status


def test_it_stops_and_stays_silent_whatever_clients_do_and_leaves_the_home_folder_empty(tmp_path):
    command = ["eventnugget", "serve", "-m", SMALL_MODEL, "--port", 0, "--allow-host", "events.example"]
    with empty_home(tmp_path) as env, process(*command, env=env, stderr=subprocess.PIPE, text=True) as server:
        port = int(re.search(r":(\d+)", server.stderr.readline())[1])

        def half_a_request(path):
            connection = socket.create_connection(("127.0.0.1", port))
            connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{{".encode())
            return connection

        for path in ("/", "/detect"):
            half_a_request(path).close()
        with half_a_request("/"), half_a_request("/detect"):
            by_proxy = {"headers": {"host": "events.example"}, "trust_env": False, "timeout": 60}
            assert httpx.post(f"http://127.0.0.1:{port}/detect", json={"text": MARRIED}, **by_proxy).json()["nuggets"]
            server.terminate()
            assert server.communicate(timeout=60)[1] == ""


def test_it_stops_while_a_request_is_still_being_worked_on(tmp_path):
    (tmp_path / "endless.py").write_text(
        "import threading\n"
        "from eventnugget.cli import main\n"
        "from eventnugget.detectors.transformer.model import TransformerModel\n"
        "TransformerModel.link = lambda *arguments: print('busy', flush=True) or threading.Event().wait()\n"
        "main()\n"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with (
        ThreadPoolExecutor(1) as pool,
        process("endless", "serve", "-m", SMALL_MODEL, "--port", 0, cwd=tmp_path, **pipes) as server,
    ):
        address = re.search(r"http://\S+", server.stderr.readline())[0]
        pool.submit(httpx.post, f"{address}/detect", json={"text": MARRIED}, trust_env=False, timeout=60)
        assert server.stdout.readline() == "busy\n"
        server.terminate()
        assert server.communicate(timeout=60)[1] == ""


def test_large_requests_do_not_block_a_small_one():
    detector, busy, release = eventnugget.load(SMALL_MODEL), threading.Event(), threading.Event()
    find = detector.model.find

    def find_or_hang(passages, *arguments, **options):
        if not passages[0].startswith("large"):
            return find(passages, *arguments, **options)
        busy.set()
        release.wait(60)
        return [Findings([]) for _ in passages]

    detector.model.find = find_or_hang
    with TestClient(create_app(detector)) as client, ThreadPoolExecutor(50) as pool:
        large = [pool.submit(client.post, "/detect", json={"text": "large " * 2000}) for _ in range(50)]
        assert busy.wait(60)
        assert client.post("/detect", json={"text": MARRIED}).json()["nuggets"]
        assert not any(request.done() for request in large)
        release.set()
        assert {request.result().status_code for request in large} == {200}


def test_a_taken_port_is_a_clear_error(run, model, service):
    assert run("serve", "-m", model, "--port", service.rsplit(":", 1)[1]).refused("cannot listen", "--port")
