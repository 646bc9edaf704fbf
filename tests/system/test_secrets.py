"""Plants a marker as each kind of secret, and looks for it wherever it must not be."""

import base64
import json
import re

import grpc
import pytest
from harness import stubs, wait_until
from harness.operated import OperatedGateway, bearer, caller, controller, fails_with

MARKER = "MARKER"
PROVIDER_URL = f"https://user:{MARKER}1@rpc.example/v2/{MARKER}2?key={MARKER}3"
ROLES = ["reader", "operator", "admin"]
TOKENS = {name: f"{MARKER}-{name}" for name in [*ROLES, "eu", "us"]}


@pytest.fixture(params=["2026-04", "2026-11"])
def fleet(request, start_server, start_sim):
    """`eu` has the gateway's own token, `us` each caller's, and `open` none."""
    sims = {name: start_sim(api=request.param) for name in ("eu", "us", "open")}
    failure = {
        "message": f"error sending request for url ({PROVIDER_URL})",
        "stack_trace": [f"failed to connect to {PROVIDER_URL}", "connection refused"],
    }
    provider = {"name": "rpc", "kind": "evm-rpc", "network": "mainnet", "url": PROVIDER_URL}
    for sim in sims.values():
        sim.request("POST", "/providers", {**provider, "auth_token": f"{MARKER}4"})
        sim.control("POST", "/failures", status="FATAL", error=failure)
        sim.register()
        sim.deploy()
    for sim in sims.values():
        wait_until(lambda sim=sim: sim.request("GET", "/jobs/1")["status"] == "FATAL")
        sim.control("DELETE", "/requests")
    for name in ("eu", "us"):
        sims[name].set(tokens=[TOKENS[name]])
    config = (
        controller("eu", sims["eu"], 'token_env = "eu"')
        + controller("us", sims["us"], "forward_token = true")
        + controller("open", sims["open"])
        + "".join(caller(role, role, f'token_env = "{role}"') for role in ROLES)
    )
    return start_server(OperatedGateway, config, "--log-level", "debug", env=TOKENS), sims


def requests_for(method, name):
    """Requests that aim `method` at the failed deployment and the provider."""
    known = {"controller": name, "dataset": "acme/eth@1.0.0", "name": "rpc", "page_size": 1}
    known |= {"include_settled": True, "until_completed": True}
    names = method.input_type.fields_by_name
    fields = {key: value for key, value in known.items() if key in names}
    if "job" not in names:
        return [fields]
    events = [{"event_id": each} for each in range(1, 8)] if "event_id" in names else [{}]
    jobs = [{"job": {"controller": name, "id": each}} for each in (1, 2)]
    return [fields | job | event for job in jobs for event in events]


def everything_said(gateway, method, metadata, fields):
    said = []
    try:
        response = gateway.call(method.name, metadata=metadata, **fields)
        for each in response if method.server_streaming else [response]:
            said.append(str(each))
            if "caught_up: true" in said[-1]:
                break
    except grpc.RpcError as error:
        assert error.code() != grpc.StatusCode.DEADLINE_EXCEEDED, method.name
        said.append(f"{error.details()} {error.trailing_metadata()}")
    text = "\n".join(said)
    tokens = re.findall(r'_token: "([\w-]+)"', text)
    return text + "".join(str(base64.urlsafe_b64decode(token + "==")) for token in tokens)


def test_no_secret_reaches_a_reply_a_log_a_metric_or_another_controller(fleet):
    gateway, sims = fleet
    reads = [method for method, _ in stubs.methods() if method.GetOptions().idempotency_level]
    for role in ("reader", "operator"):
        metadata = bearer(TOKENS[role]) + [("amp-token-us", TOKENS["us"])]
        # Not a controller that forwards, so this one must go nowhere.
        metadata.append(("amp-token-open", f"{MARKER}-stray"))
        for name in sims:
            said = "\n".join(
                everything_said(gateway, method, metadata, fields)
                for method in reads
                for fields in requests_for(method, name)
            )
            assert "rpc.example" in said and "resume_token" in said
            assert MARKER not in said

    admin = bearer(TOKENS["admin"])
    fields = {"controller": "eu", "name": "rpc", "reveal_secrets": True}
    assert MARKER in gateway.call("GetProvider", metadata=admin, **fields).provider.config_json
    with fails_with("PERMISSION_DENIED"):
        gateway.call("GetProvider", metadata=bearer(TOKENS["operator"]), **fields)
    secret = json.dumps({"network": "mainnet", "url": PROVIDER_URL})
    gateway.call(
        "PutProvider", metadata=admin, controller="eu", name="b", kind="evm-rpc", config_json=secret
    )
    for metadata in (bearer(f"{MARKER}-wrong"), admin + [("amp-token-us", f"{MARKER}-wrong")]):
        with fails_with("UNAUTHENTICATED") as refused:
            gateway.call("StopJob", metadata=metadata, job={"controller": "us", "id": 1})
        assert MARKER not in f"{refused.value} {refused.value.trailing_metadata()}"

    assert gateway.reload()
    assert "audit" in gateway.log() and MARKER not in gateway.log() + gateway.metrics()
    expected = {"eu": {TOKENS["eu"]}, "us": {TOKENS["us"], f"{MARKER}-wrong"}, "open": set()}
    for name, sim in sims.items():
        headers = str([each["headers"] for each in sim.control("GET", "/requests")["recent"]])
        assert set(re.findall(rf"{MARKER}-\w+", headers)) == expected[name]
