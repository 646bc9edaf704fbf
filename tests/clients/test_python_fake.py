"""The Python client above its own fake, in both forms.

test_install_python.py also runs this file on the oldest and the newest libraries, so it needs only
pytest and the package.
"""

import asyncio
import contextlib
import math
import queue
import socketserver
import sys
import threading
import types
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode

# Last, so that an installed package comes first.
sys.path.append(str(Path(__file__).parent / "../../client/python/src"))

import amp_gateway
from amp_gateway import GatewayError, _errors, _metadata, _resume, _retry, aio, v1
from amp_gateway.testing import FakeGateway

JOB = {"id": 1}
PATIENCE = 60
HEADERS, RST_STREAM, SETTINGS, REFUSED_STREAM = 1, 3, 4, 7
DRAINING = GatewayError(StatusCode.UNAVAILABLE, "scripted", "DRAINING")
EXPIRED = GatewayError(StatusCode.UNAUTHENTICATED, "scripted", "TOKEN_EXPIRED")


class Blocking:
    """Gives an object of the asyncio client the blocking one's interface. `loop` has a thread."""

    def __init__(self, target, loop):
        self._target, self._loop = target, loop

    def _run(self, function, *args, **keywords):
        async def run():
            result = function(*args, **keywords)
            return await result if hasattr(result, "__await__") else result

        result = asyncio.run_coroutine_threadsafe(run(), self._loop).result(PATIENCE)
        is_async = isinstance(result, aio.Watch | aio.Rows | aio.Catalog)
        return Blocking(result, self._loop) if is_async else result

    def __getattr__(self, name):
        found = getattr(self._target, name)
        return (lambda *a, **k: self._run(found, *a, **k)) if callable(found) else found

    def __iter__(self):
        return self

    def __next__(self):
        if (item := self._run(anext, self._target, None)) is None:
            raise StopIteration
        return item


@pytest.fixture
def fake():
    with FakeGateway() as running:
        yield running


@pytest.fixture(params=["blocking", "asyncio"])
def connect(request, fake):
    """`connect(**options)` gives a client of the fake."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    with contextlib.ExitStack() as clients:

        def open_client(target=fake.address, **options):
            if request.param == "blocking":
                client = amp_gateway.connect(target, **options)
            else:
                client = Blocking(aio.connect(target, **options), loop)
            return clients.enter_context(contextlib.closing(client))

        yield open_client
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()


@pytest.fixture
def clock(monkeypatch):
    """The time of deadlines and of the cache's limit. Only the test moves `now`."""
    time = types.SimpleNamespace(now=0.0)
    time.monotonic = lambda: time.now
    for module in (_metadata, _retry):
        monkeypatch.setattr(module, "time", time)
    return time


def sent(fake, key):
    return [call.metadata.get(key) for call in fake.calls]


def reason_of(function, *args, **keywords):
    with pytest.raises(GatewayError) as caught:
        function(*args, **keywords)
    return caught.value.reason or caught.value.code.name


def state(name, *versions, controller="eu", **more):
    """Each version is as `1.0.0=a`, whose hash is 64 times `a`. The first is `latest`."""
    found = [{"version": each[:-2], "manifest_hash": each[-1] * 64} for each in versions]
    latest = {"latest": found[0]["version"], "latest_hash": found[0]["manifest_hash"]}
    names = {"controller": controller, "namespace": "acme", "name": name}
    return names | latest | {"versions": found} | more


def datasets(*states, controllers=("eu",), **flags):
    return {
        "changes": [{"dataset": each} for each in states],
        "controllers": [{"controller": name, "caught_up": True} | flags for name in controllers],
    }


def test_the_client_pages_retries_and_resumes_above_the_fake(fake, connect):
    fake.reply("ListJobs", {"jobs": [{"id": 1}], "next_page_token": "2"})
    fake.fail("ListJobs", DRAINING)
    fake.reply("ListJobs", v1.ListJobsResponse(jobs=[{"id": 2}]))
    fake.fail("WatchJob", DRAINING, {"resume_token": "a"})
    fake.reply("WatchJob", {"job": {"id": 7}})
    client = connect()
    assert [job.id for job in client.list_jobs()] == [1, 2]
    assert [each.page_token for each in fake.requests("ListJobs")] == ["", "2", "2"]
    assert client.wait_job(job=JOB).job.id == 7
    assert [each.resume_token for each in fake.requests("WatchJob")] == ["", "a"]
    assert reason_of(client.get_job, job=JOB) == "UNIMPLEMENTED"


def test_the_fake_sends_an_error_whole_and_a_write_is_not_repeated(fake, connect):
    error = GatewayError(StatusCode.UNAVAILABLE, "why", "BUSY", "amp", {"controller": "eu"}, 0.5)
    fake.fail("StopJob", error)
    fake.fail("StopJob", GatewayError(StatusCode.UNAVAILABLE, "broke"))
    client = connect()
    with pytest.raises(GatewayError) as caught:
        client.stop_job(job=JOB)
    assert vars(caught.value) == vars(error)
    assert reason_of(client.stop_job, job=JOB) == "OUTCOME_UNKNOWN"
    assert len(fake.calls) == 2


@pytest.mark.parametrize(
    ("script", "text"),
    [
        (["get_job", {}], "no RPC named"),
        (["WaitJob", {}], "script WatchJob"),
        (["GetJob"], "one response, not 0"),
        (["GetJob", v1.Job()], "expected a GetJobResponse"),
        (["GetJob", {"jbo": {}}], "jbo"),
    ],
)
def test_the_fake_refuses_a_mistaken_script(fake, script, text):
    with pytest.raises((TypeError, ValueError), match=text):
        fake.reply(*script)


class Refusing(socketserver.StreamRequestHandler):
    """HTTP/2 that answers a connection's first stream, a write's health check, and refuses others."""

    def handle(self):
        def send(kind, flags, stream, payload=b""):
            self.wfile.write(len(payload).to_bytes(3) + bytes([kind, flags]) + stream + payload)

        self.rfile.read(24)
        send(SETTINGS, 0, bytes(4))
        with contextlib.suppress(ConnectionError):
            while head := self.rfile.read(9):
                self.rfile.read(int.from_bytes(head[:3]))
                kind, flags, stream = head[3], head[4], head[5:]
                if kind == SETTINGS and not flags:
                    send(SETTINGS, 1, stream)
                elif kind == HEADERS and int.from_bytes(stream) == 1:
                    send(HEADERS, 5, stream, b"\x88\x00\x0bgrpc-status\x0212")
                elif kind == HEADERS:
                    self.server.refused += 1
                    send(RST_STREAM, 0, stream, REFUSED_STREAM.to_bytes(4))


def test_a_refused_write_is_sent_four_times_and_has_a_known_outcome(connect):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Refusing) as server:
        server.refused, server.daemon_threads = 0, True
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        client = connect(f"127.0.0.1:{server.server_address[1]}")
        reason = reason_of(client.stop_job, job=JOB)
        server.shutdown()
    assert (reason, server.refused) == ("GATEWAY_UNREACHABLE", 4)


def test_a_write_that_found_no_connection_has_a_known_outcome():
    with FakeGateway() as stopped:
        pass
    with grpc.insecure_channel(stopped.address) as channel, pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary("/a/B")(b"")
    assert _errors.from_rpc_error(caught.value, "", write=True).reason == "GATEWAY_UNREACHABLE"


def test_a_calls_metadata_replaces_the_clients(fake, connect):
    fake.reply("GetJob", {})
    fake.reply("WatchJob")
    client = connect(
        metadata={"X-Team": "data", "x-request-id": "1"},
        channel_options={"grpc.primary_user_agent": "billing"},
    )
    client.get_job(job=JOB)
    client.wait_job(job=JOB, metadata={"x-request-id": "2"})
    assert (sent(fake, "x-team"), sent(fake, "x-request-id")) == (["data", "data"], ["1", "2"])
    assert all(agent.startswith("billing ") for agent in sent(fake, "user-agent"))


@pytest.mark.parametrize(
    "metadata",
    [
        {"Authorization": "secret"},
        {"amp-token-eu": "secret"},
        {"grpc-timeout": "secret"},
        {"x: secret": ""},
        {"x": "secret\n"},
        {"x-bin": "secret"},
    ],
)
def test_bad_metadata_is_refused_and_not_repeated(fake, metadata):
    for use in (amp_gateway.connect, fake.client.get_job, fake.client.watch_jobs):
        with pytest.raises(ValueError, match="metadata") as caught:
            use(metadata=metadata)
        assert "secret" not in str(caught.value)


def test_interceptors_see_calls_and_streams_which_can_still_be_cancelled(fake, connect):
    seen = []

    def intercept(_, continuation, details, request):
        seen.append(type(request).__name__)
        return continuation(details, request)

    async def intercept_async(*args):
        return await intercept(*args)

    is_async = isinstance(connect(), Blocking)
    api, function = (grpc.aio, intercept_async) if is_async else (grpc, intercept)
    interceptors = [
        type("Unary", (api.UnaryUnaryClientInterceptor,), {"intercept_unary_unary": function})(),
        type("Stream", (api.UnaryStreamClientInterceptor,), {"intercept_unary_stream": function})(),
    ]
    fake.reply("GetJob", {})
    fake.reply("WatchJob", {})
    stream = fake.open("WatchJobs", {})
    client = connect(interceptors=interceptors)
    client.get_job(job=JOB)
    client.wait_job(job=JOB)
    watch = client.watch_jobs()
    next(watch)
    watch.cancel()
    assert list(watch) == []
    stream.wait_until_over()
    assert seen == ["GetJobRequest", "WatchJobRequest", "WatchJobsRequest"]


def test_the_token_provider_is_asked_for_each_attempt_and_its_failure_sends_nothing(fake, connect):
    fake.fail("GetJob", DRAINING)
    fake.reply("GetJob", {})
    client = connect(token_provider=["two", "one"].pop)
    client.get_job(job=JOB)
    assert reason_of(client.stop_job, job=JOB) == "TOKEN_UNAVAILABLE"
    assert sent(fake, "authorization") == ["Bearer one", "Bearer two"]
    with pytest.raises(ValueError, match="only one of"):
        connect(token="t", token_provider=str)


def test_a_watch_waits_for_a_late_token_until_the_stated_time(fake, connect, clock, tmp_path):
    def renew(*_):
        clock.now += 50
        token.write_text(str(int(clock.now)))

    token = tmp_path / "token"
    token.write_text("0")
    for responses in ([], [], [{}], [], [], []):  # A response starts the time again.
        fake.fail("WatchJobs", EXPIRED, *responses)
    watch = connect(token_file=token).watch_jobs(on_retry=renew)
    assert reason_of(list, watch) == "TOKEN_EXPIRED"
    assert sent(fake, "authorization") == [f"Bearer {n}" for n in range(0, 300, 50)]


def test_a_watch_does_not_wait_for_a_fixed_or_a_wrong_token(fake, connect):
    fake.fail("WatchJobs", EXPIRED, {})
    fake.fail("WatchJobs", GatewayError(StatusCode.UNAUTHENTICATED, "", "TOKEN_INVALID"))
    assert reason_of(list, connect(token="t").watch_jobs()) == "TOKEN_EXPIRED"
    assert reason_of(list, connect(token_provider=lambda: "t").watch_jobs()) == "TOKEN_INVALID"


def test_an_apply_resumes_with_its_checkpoints_until_a_write_fails(fake, connect):
    done = {"id": 1, "state": v1.PROJECT_STEP_STATE_DONE}
    plan = {"datasets": [{"steps": [{"id": 1}]}]}
    fake.fail("ApplyProject", DRAINING, {"plan": plan, "checkpoints": {"a": "1", "b": "1"}})
    fake.fail("ApplyProject", EXPIRED, {"checkpoints": {"b": "2"}})
    fake.reply("ApplyProject", {"steps": [done, {"id": 0}]})
    client, breaks = connect(token_provider=lambda: "t"), []
    applied = client.apply_project(on_retry=lambda error, _: breaks.append(error.reason))
    assert list(applied.datasets[0].steps) == [v1.ProjectStep(**done)]
    assert breaks == ["DRAINING", "TOKEN_EXPIRED"]
    assert dict(fake.requests("ApplyProject")[-1].checkpoints) == {"a": "1", "b": "2"}

    failed = GatewayError(StatusCode.UNAVAILABLE, "", "AMP_DOWN", metadata={"controller": "eu"})
    fake.fail("ApplyProject", failed, {"checkpoints": {"a": "1"}})
    assert reason_of(client.apply_project) == "AMP_DOWN"


def test_reads_ask_for_nothing_older_than_the_streams_last_change(fake, connect, clock):
    def read(**options):
        fake.reply("GetDataset", {})
        client.get_dataset(dataset="acme/eth", **options)
        return sent(fake, "cache-control")[-1]

    fake.open("WatchDatasets", datasets(), datasets(state("eth", "1.0.0=a")))
    client = connect()
    watch = client.watch_datasets()
    next(watch)
    assert read() is None
    next(watch)
    assert read() == "max-age=0.000"
    clock.now += 2.9999
    assert (read(), read(no_cache=True)) == ("max-age=2.999", "no-cache")


def test_the_catalog_resolves_what_it_knows_and_says_why_not(fake, connect):
    states = [
        state("eth", "2.0.0=b", "1.1.0=a", "1.0.0=a"),
        state("eth", "1.0.0=a", controller="us"),
        state("long", "9.0.0=c", shortened=True),
    ]
    fake.open("WatchDatasets", datasets(*states, controllers=["eu", "us"]))
    catalog, a = connect().catalog(namespace="acme"), "a" * 64
    found = amp_gateway.Resolved("eu", f"acme/eth@{a}", "1.1.0", a)
    assert catalog.resolve("acme/eth@1.1.0") == catalog.resolve(f"acme/eth@{a.upper()}") == found
    assert catalog.resolve("acme/eth", "eu").version == "2.0.0"
    assert catalog.get("acme/eth", "us").latest == "1.0.0"
    assert [each.name for each in catalog.datasets()] == ["eth", "eth", "long"]
    reasons = {
        "acme/eth": "AMBIGUOUS_DATASET",
        "acme/eth@3.0.0": "DATASET_NOT_FOUND",
        "acme/none": "DATASET_NOT_FOUND",
        "acme/eth@dev": "NOT_IN_CATALOG",
        "acme/long@1.0.0": "NOT_IN_CATALOG",
        "other/eth": "NOT_IN_CATALOG",
        "acme/eth@": "INVALID_REQUEST",
        "eth": "INVALID_REQUEST",
    }
    assert {each: reason_of(catalog.resolve, each) for each in reasons} == reasons
    assert (catalog.is_current("asia"), catalog.age("asia")) == (False, math.inf)
    assert len(fake.calls) == 1


def test_the_catalog_outlasts_a_break_and_ends_with_its_client(fake, connect):
    heard, eth = queue.SimpleQueue(), state("eth", "1.0.0=a")
    first, second = fake.open("WatchDatasets", datasets(eth)), fake.open("WatchDatasets")
    client = connect()
    catalog = client.catalog(on_change=heard.put, on_retry=lambda error, _: heard.put(error))
    assert heard.get_nowait().dataset.name == "eth" and catalog.is_current()

    first.end(DRAINING)
    assert heard.get(timeout=PATIENCE).reason == "DRAINING"
    assert not catalog.is_current() and 0 < catalog.age() < catalog.age() < math.inf
    assert catalog.resolve("acme/eth").version == "1.0.0"
    assert reason_of(catalog.resolve, "acme/none") == "CATALOG_NOT_CURRENT"

    second.send(datasets(state("eth", "2.0.0=b")))
    heard.get(timeout=PATIENCE)
    assert catalog.resolve("acme/eth").version == "2.0.0" and catalog.is_current()
    assert reason_of(catalog.resolve, "acme/eth@1.0.0") == "DATASET_NOT_FOUND"
    known = v1.KnownDatasets(controller="eu", datasets=[eth])
    assert list(fake.requests("WatchDatasets")[1].known) == [known]

    client.close()
    second.wait_until_over()
    assert reason_of(catalog.resolve, "acme/eth") == "CATALOG_CLOSED"


@pytest.mark.parametrize("refused_by", ["client", "gateway"])
def test_a_catalog_too_large_to_resume_starts_again(fake, connect, monkeypatch, refused_by):
    heard, kept = queue.SimpleQueue(), state("kept", "1.0.0=a")
    fake.fail("WatchDatasets", DRAINING, datasets(kept, state("gone", "1.0.0=b")))
    if refused_by == "client":
        monkeypatch.setattr(_resume, "_MAX_KNOWN_BYTES", 10)
    else:
        too_large = GatewayError(StatusCode.RESOURCE_EXHAUSTED, "", "REQUEST_TOO_LARGE")
        fake.fail("WatchDatasets", too_large)
    fake.open("WatchDatasets", datasets(kept))
    catalog = connect().catalog(on_change=heard.put)
    last = [heard.get(timeout=PATIENCE) for _ in range(4)][-1]
    assert (last.dataset.name, last.deleted) == ("gone", True)
    assert [each.name for each in catalog.datasets()] == ["kept"]
    assert not fake.requests("WatchDatasets")[-1].known


def test_a_catalog_that_cannot_start_raises(fake, connect):
    fake.fail("WatchDatasets", GatewayError(StatusCode.PERMISSION_DENIED, "scripted"))
    fake.open("WatchDatasets", datasets(caught_up=False))
    client = connect()
    assert reason_of(client.catalog) == "PERMISSION_DENIED"
    assert reason_of(client.catalog, timeout=0.1) == "DEADLINE_EXCEEDED"


def test_asyncio_loses_nothing_when_the_wait_for_a_response_times_out(fake):
    async def time_out(iterator):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(iterator), 0.01)

    async def poll(iterator):
        """So short a wait often ends just as a response arrives."""
        while True:
            with contextlib.suppress(TimeoutError):
                return await asyncio.wait_for(anext(iterator), 0.0001)

    async def main():
        async with asyncio.timeout(PATIENCE), aio.connect(fake.address) as client:
            stream, watch = fake.open("WatchJobs"), client.watch_jobs()
            await time_out(watch)
            for token in map(str, range(100)):
                stream.send({"resume_token": token})
                assert (await poll(watch)).resume_token == watch.resume_token == token
            stream.send({"resume_token": "unread"})
            stream.end(DRAINING)
            assert watch.resume_token == "99"
            assert (await anext(watch)).resume_token == "unread"
            stream = fake.open("WatchJobs")
            await time_out(watch)  # While it reconnects.
            stream.send({"resume_token": "last"})
            assert (await anext(watch)).resume_token == "last" and not watch.cancelled
            assert [each.resume_token for each in fake.requests("WatchJobs")] == ["", "unread"]

            page, rows = fake.open("ListJobs"), client.list_jobs()
            await time_out(rows)
            page.send({"jobs": [JOB]})
            page.end()
            assert [job.id async for job in rows] == [1]

    asyncio.run(main())


def test_asyncio_awaits_a_token_provider_and_on_change(fake):
    changes = []

    async def token():
        return "t"

    async def on_change(change):
        changes.append(change.dataset.name)

    async def main():
        async with aio.connect(fake.address, token_provider=token) as client:
            await client.catalog(on_change=on_change)
        assert "amp-gateway" not in [task.get_name() for task in asyncio.all_tasks()]

    fake.open("WatchDatasets", datasets(state("eth", "1.0.0=a")))
    asyncio.run(main())
    assert (sent(fake, "authorization"), changes) == (["Bearer t"], ["eth"])
    with pytest.raises(TypeError, match="aio.connect"):
        amp_gateway.connect(token_provider=token)
