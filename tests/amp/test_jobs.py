"""Jobs are deployed and moved."""

from rig import WORKERS
from rig.project import ETH, derived

ON_FIRST = f'deploy.worker_id = "{WORKERS[0]}"'
GAS = "SELECT block_num, gas_used FROM eth.blocks"


def apply_on_first_worker(amp, project):
    project.write(ETH + ON_FIRST, derived("gas", ON_FIRST, per_block=GAS))
    project.apply()
    amp.wait_for_blocks("acme/gas@latest", "per_block", 20)


def workers_by_dataset(amp):
    return {job["descriptor"]["dataset_name"]: job["node_id"] for job in amp.jobs()}


def test_a_restart_moves_a_job_and_the_data_keeps_growing(amp, project, ampgw):
    apply_on_first_worker(amp, project)
    (raw,) = (job for job in amp.jobs() if job["descriptor"]["dataset_name"] == "eth")
    ampgw.run(f"jobs restart {raw['id']} --worker {WORKERS[1]}")
    assert workers_by_dataset(amp) == {"eth": WORKERS[1], "gas": WORKERS[0]}

    amp.chain.mine_to(30)
    amp.wait_for_blocks("acme/eth@latest", "blocks", 30)
    amp.wait_for_blocks("acme/gas@latest", "per_block", 30)


def test_a_drained_worker_can_go_and_the_data_keeps_growing(amp, project, ampgw):
    apply_on_first_worker(amp, project)
    ampgw.run(f"workers drain {WORKERS[0]}")
    assert workers_by_dataset(amp) == {"eth": WORKERS[1], "gas": WORKERS[1]}

    amp.workers[WORKERS[0]].kill()
    amp.chain.mine_to(30)
    amp.wait_for_blocks("acme/gas@latest", "per_block", 30)


def test_a_provider_that_amp_would_ignore_is_refused(amp, ampgw):
    amp.register()
    refused = ampgw.start("datasets deploy acme/eth@1.0.0 --provider chain")
    assert refused.wait() != 0
    assert "UNSUPPORTED_FEATURE" in refused.err.text
    assert amp.jobs() == []
