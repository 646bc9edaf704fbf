"""`ampgw plan`, `apply`, `export` and `retire`, on a copy of examples/project."""

import re
import shutil
import signal

import pytest
from harness import SOURCE_DIR, wait_until
from harness.ampgw import screen
from harness.relay import Relay


@pytest.fixture
def gateway(start_gateway, sim):
    return start_gateway(controllers={"staging": sim})


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, sim):
    """It is the current folder."""
    sim.set(blocks_per_second=100000)
    folder = shutil.copytree(SOURCE_DIR / "examples/project", tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def change_gas(project):
    edit(project / "sql/fees.sql", "gas_price", "gas_price, nonce")
    for name in ("gas", "dashboard"):
        edit(project / "amp-project.toml", f'{name}]\nversion = "1.0', f'{name}]\nversion = "1.1')


def writes(sim):
    """A plan finds the deploy route by deploying a hash of zeros, which no manifest has."""
    seen = sim.control("GET", "/requests")
    assert len(seen["recent"]) == seen["total"]
    sent = [f"{each['method']} {each['target']}" for each in seen["recent"]]
    return [
        request
        for request in sent
        if not request.startswith(("GET", "POST /schema")) and "0" * 64 not in request
    ]


def published(ampgw):
    return {
        each["name"]: each["highest_version"] for each in ampgw.json("datasets list")["datasets"]
    }


def job_ids(sim):
    return [job["id"] for job in sim.request("GET", "/jobs?status=all")["jobs"]]


def test_nothing_is_written_without_consent(ampgw, sim):
    assert ampgw.run("plan --exit-code", status=10).err.text == ""
    fingerprint = ampgw.json("plan")["plan"]["fingerprint"]
    refused = ampgw.run("apply", status=2)
    assert fingerprint in refused.out.text and "add --yes" in refused.err.text
    assert "PLAN_CHANGED" in ampgw.run("apply --yes --plan 0ld", status=1).err.text
    assert writes(sim) == []
    responses = ampgw.run("apply --yes --json --plan", fingerprint).out.objects()
    assert responses[0]["plan"]["fingerprint"] == fingerprint
    assert "No changes" in ampgw.text("plan --exit-code")
    assert "No changes" in ampgw.text("apply")


def test_the_mistakes_of_the_files_and_of_the_graph_come_together(ampgw, project, sim):
    toml = project / "amp-project.toml"
    edit(toml, "concurrency", "concurency")
    edit(toml, 'tokens = "tokens"', 'tokens = "coins"')
    edit(project / "manifests/eth.json", '"start_block": 0,', '"start_block": 0,,')
    (project / "sql/transfers.sql").unlink()
    for command in ("plan", "plan --exit-code", "apply --yes"):
        output = ampgw.run(command, status=2).out.text
        assert re.findall(r"^(\S+): error: .* \[(\w+)\]$", output, re.MULTILINE) == [
            ("amp-project.toml:12", "UNKNOWN_KEY"),
            ("amp-project.toml:23", "UNREADABLE_FILE"),
            ("amp-project.toml:27", "UNKNOWN_DEPENDENCY"),
            ("manifests/eth.json:4", "INVALID_DOCUMENT"),
        ]
    assert writes(sim) == []


def test_mistakes_in_the_files_show_without_a_gateway(ampgw, gateway, project):
    edit(project / "amp-project.toml", "concurrency", "concurency")
    gateway.stop()
    done = ampgw.run("plan", status=2)
    assert "did you mean concurrency?" in done.out.text
    assert "only the files were checked" in done.err.text


def test_bad_sql_is_reported_at_its_file_before_any_job_starts(ampgw, project, sim):
    edit(project / "sql/fees.sql", "gas_price", "gas_prize")
    done = ampgw.run("apply --yes", status=2)
    assert re.search(r"^sql/fees.sql:1: error: acme/gas: .*gas_prize", done.out.text, re.MULTILINE)
    assert job_ids(sim) == []


def test_a_windows_checkout_has_the_same_plan(ampgw, project):
    windows = shutil.copytree(project, project.with_name("on Windows"))
    for file in windows.rglob("*.*"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert ampgw.json("plan --project", windows) == ampgw.json("plan")
    ampgw.run("apply --yes --project", windows)
    ampgw.run("plan --exit-code")


def test_a_terminal_is_asked_and_gets_a_tree(ampgw):
    apply = ampgw.start("apply", columns=100)
    apply.out.expect("Apply this plan to staging? [y/N]")
    apply.type("y\n")
    assert apply.wait() == 0
    lines = screen(apply.out)
    tree = "\n".join(lines[-14:])
    assert re.match(r"acme/eth 1.0.0 +published 1.0.0\n│  blocks +█+  100%  block 1,000\n", tree)
    assert re.search(r"\n├─ acme/gas .*\n└─ acme/tokens .*\n   └─ acme/dashboard ", tree, re.DOTALL)
    assert sum("100%" in line for line in lines) == 8
    assert lines[-1] == "Applied to staging."


def test_a_plan_that_changes_while_it_is_read_is_refused(ampgw, sim):
    apply = ampgw.start("apply", columns=100)
    apply.out.expect("[y/N]")
    sim.register("acme/eth@0.9.0")
    apply.type("y\n")
    assert apply.wait() == 1
    assert "PLAN_CHANGED" in apply.out.text
    assert job_ids(sim) == []


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "drained"])
def test_an_apply_goes_on_through_another_replica(ampgw_at, gateway, start_gateway, sim, how):
    sim.set(blocks_per_second=1)
    with Relay(gateway.address) as relay:
        apply = ampgw_at(relay.address).start("apply --yes")
        apply.out.expect("waiting for block 1000")
        relay.redirect(start_gateway(controllers={"staging": sim}).address)
        gateway.stop(how)
        apply.err.expect("Reconnected.")
        sim.set(blocks_per_second=100000)
        assert apply.wait() == 0
    assert apply.out.text.count("acme/dashboard: published 1.0.0") == 1
    assert apply.out.text.count("Plan for") == 1


def test_an_apply_that_is_interrupted_says_how_to_go_on(ampgw, ampgw_at, start_gateway, sim):
    sim.set(blocks_per_second=1)
    apply = ampgw.start("apply --yes", columns=100)
    apply.out.expect("waiting for block 1000")
    apply.type("\x03")
    assert apply.wait() == -signal.SIGINT
    assert "keep running. To go on, run ampgw apply again" in apply.out.text
    jobs = job_ids(sim)
    sim.set(blocks_per_second=100000)
    other = ampgw_at(start_gateway(controllers={"staging": sim}).address)
    assert "acme/dashboard: published 1.0.0" in other.text("apply --yes")
    assert job_ids(sim) == jobs


def test_two_applies_at_once_both_succeed(ampgw):
    both = [ampgw.start("apply --yes") for _ in range(2)]
    assert [apply.wait() for apply in both] == [0, 0], [apply.err.text for apply in both]
    ampgw.run("plan --exit-code")


def test_it_can_stop_before_waiting_and_before_publishing(ampgw):
    assert "The jobs have started" in ampgw.text("apply --yes --no-wait")
    assert "The data has caught up" in ampgw.text("apply --yes --no-publish")
    assert published(ampgw) == {}
    assert "Plan for staging: 4 to publish." in ampgw.text("apply --yes")
    assert len(published(ampgw)) == 4


def test_a_failed_job_exits_with_3_and_publishes_nothing(ampgw, project, sim):
    ampgw.run("apply --yes")
    change_gas(project)
    sim.set(blocks_per_second=1)
    apply = ampgw.start("apply --yes")
    apply.out.expect("acme/gas: waiting")
    job = re.search(r"acme/gas: deployed as job staging/(\d+)", apply.out.text)[1]
    wait_until(lambda: sim.request("GET", f"/jobs/{job}")["status"] == "RUNNING")
    sim.control("POST", f"/jobs/{job}/transition", status="FATAL")
    assert apply.wait() == 3
    assert "nothing of its group is published" in apply.err.text
    assert set(published(ampgw).values()) == {"1.0.0"}


def test_an_export_has_an_empty_plan_and_overwrites_nothing(ampgw, project, tmp_path):
    ampgw.run("apply --yes")
    for _ in range(2):
        ampgw.run("export acme --project", tmp_path / "new/folder")
    ampgw.run("plan --exit-code --project", tmp_path / "new/folder")
    mine = (project / "amp-project.toml").read_text()
    assert "add --force" in ampgw.run("export acme", status=1).err.text
    assert (project / "amp-project.toml").read_text() == mine
    assert not (project / "sql/gas").exists()
    ampgw.run("export acme --force")
    assert "sql/gas/fees.sql" in (project / "amp-project.toml").read_text()
    ampgw.run("export nobody", status=7)


def test_retiring_says_what_goes_and_can_be_repeated(ampgw, project):
    ampgw.run("apply --yes")
    change_gas(project)
    ampgw.run("apply --yes")
    assert "HAS_READERS" in ampgw.run("retire acme/gas@1.0.0 --yes", status=1).err.text
    assert "deleting version 1.0.0" in ampgw.run("retire dashboard@1.0.0", status=2).err.text
    assert "would delete version 1.0.0" in ampgw.text("retire dashboard@1.0.0 --dry-run")
    retire = "retire acme/dashboard@1.0.0 --delete-data --yes"
    assert "and the files of 2 tables" in ampgw.text(retire)
    assert "Nothing is left" in ampgw.text(retire)
    assert "acme/gas: retired 1.0.0" in ampgw.text("apply --prune --yes")
    assert "only its tables are left" in ampgw.text("plan")
    ampgw.run("apply --prune --delete-data --yes")
    assert "Left behind" not in ampgw.text("plan")
