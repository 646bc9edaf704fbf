"""A job that is to end further behind the head than the chain is long. Amp never ends it."""

import grpc
import pytest
from amp_gateway import GatewayError
from rig import PATIENCE, QueryError
from rig.project import ETH, derived

pytestmark = pytest.mark.amp(head=300)

TOO_FAR = "deploy.behind_head = 500"
GAS = "SELECT block_num, gas_used FROM eth.blocks"


@pytest.fixture(params=["raw", "derived"])
def target(request, amp, project):
    """Writes a project, and gives the dataset that cannot end and one of its tables."""
    if request.param == "raw":
        project.write(ETH + TOO_FAR)
        return "acme/eth", "blocks"
    project.write(ETH)
    project.apply()
    amp.wait_for_blocks("acme/eth@latest", "blocks", 300)
    project.write(ETH, derived("gas", TOO_FAR, per_block=GAS))
    return "acme/gas", "per_block"


def test_an_apply_fails_and_publishes_nothing(amp, project, ampgw, target):
    dataset, table = target
    applying = ampgw.start("apply --yes --project", project.folder)
    assert applying.wait(PATIENCE) == 3
    assert "behind_head" in applying.out.text + applying.err.text
    with pytest.raises(QueryError, match="(?i)not found"):
        amp.column(f"{dataset}@latest", table)


def test_a_wait_and_a_diagnosis_say_why(project, ampgw, client, target):
    dataset = f"{target[0]}@dev"
    project.apply("--no-wait")
    # An apply would refuse the derived job, since it knows the sources' height.
    ampgw.run("datasets deploy --behind-head 500", dataset)
    with pytest.raises(GatewayError) as ended:
        list(client.watch_sync(dataset=dataset, until_completed=True, timeout=PATIENCE))
    assert ended.value.code == grpc.StatusCode.FAILED_PRECONDITION, ended.value
    assert ended.value.reason == "END_BEFORE_START"
    assert "behind_head" in ended.value.message

    diagnosis = ampgw.json("sync diagnose", dataset)
    assert diagnosis["verdict"] == "SYNC_VERDICT_END_BEFORE_START"
    assert "behind_head" in diagnosis["advice"]
    ampgw.run("sync wait --until-completed", dataset, status=3)
