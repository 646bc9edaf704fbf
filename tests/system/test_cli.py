"""`ampgw` against a real gateway, as a script would use it."""

import hashlib
import json
import re
import signal
import subprocess

import pytest
from harness import BIN_DIR, RAW_MANIFEST, SOURCE_DIR, wait_until
from harness.ampgw import clean_environment

SQL = "gas=SELECT block_num, gas_used FROM eth.blocks"


@pytest.fixture
def synced(ampgw, sim):
    """Job 1 has filled acme/eth@1.0.0 up to block 100."""
    sim.register()
    ampgw.run("datasets deploy acme/eth@1.0.0 --end-block 100 --wait")


@pytest.mark.parametrize("api", ["2026-03", "2026-04", "2026-11"])
def test_register_deploy_and_wait_in_plain_lines(start_sim, start_gateway, ampgw_at, api):
    ampgw = ampgw_at(start_gateway(controllers={"eu": start_sim(api=api)}).address)
    registered = ampgw.text("datasets register acme/eth@1.0.0", RAW_MANIFEST)
    assert registered.startswith("Registered acme/eth@1.0.0 on eu: manifest ")
    assert ampgw.text("datasets list").split("\n")[1].split() == ["acme/eth", "eu", "1.0.0", "1"]
    done = ampgw.run("datasets deploy acme/eth@1.0.0 --end-block 300 --wait")
    for table in ("blocks", "logs", "transactions"):
        assert f"{table}: block 300, 100%\n" in done.out.text
    assert "RUNNING on worker-1" in done.out.text
    assert done.out.text.endswith(" completed.\n")
    assert "\x1b" not in done.out.text
    assert done.err.text == ""


def test_progress_by_watermark_is_printed_as_it_moves(start_sim, start_gateway, ampgw_at):
    features = ("hosted", "job_status=false", "stats=false")
    sim = start_sim(*(f"--feature={each}" for each in features), api="2026-11")
    sim.register()
    ampgw = ampgw_at(start_gateway(controllers={"eu": sim}).address)
    lines = ampgw.text("datasets deploy acme/eth@1.0.0 --end-block 900 --wait").splitlines()
    table = ampgw.text("jobs progress 2").splitlines()
    assert "UP TO" in table[1]
    last_time = re.search(r"\d\d:\d\d:\d\d", table[2])[0]
    assert last_time in [line for line in lines if line.startswith("blocks: ")][-1]


@pytest.mark.usefixtures("synced")
def test_reading_a_dataset_and_its_job(ampgw):
    manifest_hash = ampgw.json("datasets get acme/eth")["dataset"]["manifest_hash"]
    manifest = ampgw.text("manifests get", manifest_hash)
    assert hashlib.sha256(manifest.rstrip("\n").encode()).hexdigest() == manifest_hash
    assert json.loads(ampgw.text("datasets manifest acme/eth")) == json.loads(manifest)
    for line, expected in {
        "datasets versions acme/eth": "1.0.0 latest,dev",
        "datasets describe acme/eth": "miner FixedSizeBinary(20) no",
        "datasets stats acme/eth": "0-100",
        "datasets jobs acme/eth": "eu/1 COMPLETED acme/eth",
        "jobs list --all": "eu/1 COMPLETED acme/eth 1.0.0 materialize-raw worker-1",
        "jobs get eu/1": "end_block: 100",
        "jobs events 1": "RUNNING worker-1",
        "jobs progress 1": "0-100",
        "jobs wait 1": "Job eu/1 completed.",
        "jobs wait 1 --unary": "Job eu/1 completed.",
        "sync wait acme/eth --until-block 100": "is ready.",
        "sync wait --job 1 --unary": "is ready.",
        "sync diagnose acme/eth": "Verdict: completed",
        "status": "acme/eth 1.0.0 complete eu/1 COMPLETED 100",
        "workers list": "worker-1 eu yes",
        "revisions list --active": "eu acme eth 1.0.0 logs yes 1 used",
        f"manifests datasets {manifest_hash}": "acme eth 1.0.0 eu",
    }.items():
        assert expected in " ".join(ampgw.text(line).split()), line


@pytest.mark.usefixtures("synced")
def test_a_derived_dataset_and_its_lineage(ampgw):
    query = ["--dependency", "eth=acme/eth@1.0.0", "--table", SQL]
    assert "gas_used" in ampgw.text("datasets analyze", *query)
    ampgw.run("datasets derive acme/gas@1.0.0", *query)
    ampgw.run("datasets register acme/example@1.0.0", SOURCE_DIR / "examples/manifests/gas.json")
    assert "└── acme/eth@1.0.0  evm-rpc  (as eth)" in ampgw.text("datasets lineage acme/gas")
    readers = ampgw.text("datasets lineage acme/eth --direction downstream")
    assert "├── acme/example@" in readers and "└── acme/gas@" in readers


def test_providers_and_config_maps(ampgw, sim, tmp_path):
    sim.set(api="2026-11")
    document = tmp_path / "rpc.json"
    document.write_text(json.dumps({"network": "mainnet", "url": f"{sim.url}/s3cret"}))
    ampgw.run("providers put rpc --kind evm-rpc", document)
    assert "s3cret" not in ampgw.text("providers list")
    assert "s3cret" in ampgw.text("providers get rpc --reveal-secrets")
    ampgw.run("configmaps put acme limits --kind worker", document)
    assert "limits" in ampgw.text("configmaps list acme")
    ampgw.run("configmaps delete acme limits", status=2)
    ampgw.run("configmaps delete acme limits --yes")
    ampgw.run("configmaps get acme limits", status=7)


def test_amps_provider_file_reaches_amp_with_its_types(ampgw, sim, tmp_path):
    file = tmp_path / "base.toml"
    file.write_text(
        'kind = "solana"\nnetwork = "mainnet"\nmax_rpc_calls_per_second = 50\n\n'
        '[rpc_provider_info]\nurl = "${SOLANA_URL}"\n'
    )
    ampgw.run("providers put sol", file)
    assert sim.request("GET", "/providers/sol") == {
        "name": "sol",
        "kind": "solana",
        "network": "mainnet",
        "max_rpc_calls_per_second": 50,
        "rpc_provider_info": {"url": "${SOLANA_URL}"},
    }
    assert "another kind" in ampgw.run("providers put sol --kind evm-rpc", file, status=2).err.text


@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_syntax_error_in_a_manifest_has_its_place_in_the_file(ampgw, tmp_path, start, line_end):
    file = tmp_path / "eth.json"
    cases = {
        '{"kind" 1}': "line 1, column 9",
        '\n{\n  "kind": "evm-rpc",\n  "network": "é" "tables": {}\n}': "line 4, column 18",
    }
    for text, place in cases.items():
        file.write_bytes((start + text.replace("\n", line_end)).encode())
        for command in ("datasets register acme/eth@1.0.0", "manifests register"):
            assert place in ampgw.run(command, file, status=2).err.text


def test_exit_codes(ampgw, sim):
    sim.register()
    ampgw.run("datasets get ../x", status=2)
    ampgw.run("datasets get acme/absent", status=7)
    assert "[NOT_DEPLOYED]" in ampgw.run("sync wait acme/eth", status=1).err.text
    ampgw.run("sync wait acme/eth --wait-for-job --timeout 200ms", status=4)
    sim.control("POST", "/failures", status="FATAL", error={"message": "disk\x1b[2J full"})
    failed = ampgw.run("datasets deploy acme/eth@1.0.0 --end-block 9 --wait", status=3)
    assert "disk\\u001b[2J full" in failed.err.text
    assert "\x1b" not in failed.out.text + failed.err.text
    ampgw.run("sync wait acme/eth --until-block 9", status=3)
    sim.stop()
    ampgw.run("jobs get 1", status=6)


def test_a_fleet_with_one_controller_down(start_sim, start_gateway, ampgw_at):
    eu, us = start_sim(api="2026-03"), start_sim()
    eu.register()
    us.register()
    gateway = start_gateway("--cache-ttl", "1ms", controllers={"eu": eu, "us": us})
    ampgw = ampgw_at(gateway.address)
    assert len(ampgw.json("datasets compare acme/eth")["placements"]) == 2
    ampgw.run("datasets get acme/eth -c us")
    assert "--controller" in ampgw.run("datasets deploy acme/eth@1.0.0", status=2).err.text
    assert ampgw.run("status -c absent", status=2).out.text == ""
    us.set(database_down=True)
    ampgw.run("workers list --allow-partial")
    workers = ampgw.run("workers list", status=6)
    assert "worker-1  eu" in workers.out.text
    assert 'the rows of controller "us" are missing' in workers.err.text
    assert "this answer is stale" in ampgw.run("datasets get acme/eth -c us").err.text
    ampgw.run("status", status=6)
    ampgw.run("repair --dry-run", status=6)
    controllers = ampgw.json("status --allow-partial")["controllers"]
    assert [each["reachable"] for each in controllers] == [True, False]


def test_a_list_follows_its_pages(ampgw, sim):
    sim.control("POST", "/jobs", count=1100, status="COMPLETED")
    assert len(ampgw.text("jobs list --all").splitlines()) == 1 + 1100
    first = ampgw.json("jobs list --all --limit 2")
    second = ampgw.json("jobs list --all --limit 2", f"--page-token={first['next_page_token']}")
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ["1100", "1099", "1098", "1097"]


@pytest.mark.usefixtures("synced")
def test_watching_all_jobs(ampgw):
    watch = ampgw.start("jobs list --all --watch")
    watch.out.expect("job eu/1  acme/eth  COMPLETED")
    ampgw.run("jobs delete 1 --yes")
    watch.out.expect("job eu/1  acme/eth  DELETED")


@pytest.mark.usefixtures("synced")
def test_a_quiet_watch_ends_with_its_reader(ampgw):
    command = ampgw.command("jobs watch 1 --follow --json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        try:
            assert json.loads(watch.stdout.readline())["resume_token"]
            watch.stdout.close()
            assert wait_until(watch.poll, timeout=10) == -signal.SIGPIPE
            assert watch.stderr.read() == b""
        finally:
            watch.kill()


def test_bash_completion():
    script = """
        source <(ampgw completion bash)
        COMP_WORDS=(ampgw sync '') COMP_CWORD=2
        $(complete -p ampgw | grep -o '_ampgw') ampgw
        echo "${COMPREPLY[@]}"
    """
    env = clean_environment(PATH=f"{BIN_DIR}:/usr/bin:/bin")
    words = subprocess.check_output(["bash", "-c", script], env=env, text=True)
    assert words == "list wait watch diagnose\n"
