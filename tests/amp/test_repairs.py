"""The commands that a diagnosis prints make the data grow again."""

from harness.advice import follow
from rig.project import ETH, derived

TOP = """
[datasets.top]
version = "1.0.0"
dependencies = { mid = "mid" }
tables.numbers.sql = "SELECT block_num FROM mid.numbers"
ready.block = 20
"""


def test_each_layer_recovers_after_blocks_is_rebuilt(amp, project, ampgw):
    project.write(ETH, derived("mid", numbers="SELECT block_num FROM eth.blocks"), TOP)
    project.apply()
    ampgw.run("revisions deactivate acme/eth@1.0.0 blocks --yes --force")
    follow(ampgw, ampgw.text("sync diagnose acme/eth"))
    amp.chain.mine_to(30)
    amp.wait_for_blocks("acme/eth@latest", "blocks", 30)
    # `top` needs a restart too: every derived job reads its raw ancestor's `blocks`.
    for name in ("mid", "top"):
        follow(ampgw, ampgw.text(f"sync diagnose acme/{name}"))
        amp.wait_for_blocks(f"acme/{name}@latest", "numbers", 30)
