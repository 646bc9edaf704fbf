"""An EVM chain that grows only when it is told to."""

import json
import re
import socket

from harness import wait_until
from harness.admin_api import exchange

from .daemon import Daemon
from .programs import anvil

TOKEN = "0x" + "11" * 20
# The hash of `Transfer(address,address,uint256)`.
TRANSFER_TOPIC = "ddf252ad1be2c89b69c2b068fc378daa952ba7f163c4a11628f55a4df523b3ef"
# It logs a Transfer from the caller to itself, whose amount is the call's data.
TOKEN_CODE = "".join(
    [
        "0x60206000600037",  # CALLDATACOPY 32 bytes to memory
        f"30337f{TRANSFER_TOPIC}",  # ADDRESS, CALLER and the topic
        "60206000a3",  # LOG3 of those 32 bytes
    ]
)


def emitter_code(topics):
    """A contract whose call data is that many topics, and then the data to log."""
    size = f"60{32 * topics:02x}"
    return "".join(
        [
            "0x366000600037",  # CALLDATACOPY all of it to memory
            *(f"60{32 * each:02x}51" for each in reversed(range(topics))),  # MLOAD each topic
            f"{size}3603{size}{0xA0 + topics:02x}",  # LOG the rest
        ]
    )


class Chain(Daemon):
    """Anvil, at block 0."""

    def __init__(self, log_path, cache):
        flags = ["--host", "127.0.0.1", "--port", "0", "--no-mining", "--cache-path", cache]
        self.address = None
        super().__init__(log_path, [anvil(), *flags])

    def call(self, method, *params):
        """Gives the result of any JSON-RPC method."""
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        reply = json.loads(exchange(self.address, "POST", "/", json.dumps(request))[1])
        assert "error" not in reply, f"{method}: {reply['error']}"
        return reply["result"]

    def head(self):
        return int(self.call("eth_blockNumber"), 16)

    def mine_to(self, block):
        """Adds empty blocks."""
        assert block >= self.head()
        while missing := block - self.head():
            self.call("anvil_mine", hex(min(missing, 500)))

    def keep_growing(self):
        """From now on, adds a block each second."""
        self.call("evm_setIntervalMining", 1)

    def transfer(self, amount):
        """Adds a block with one transaction, which logs an ERC-20 Transfer. Returns its number."""
        self.call("anvil_setCode", TOKEN, TOKEN_CODE)
        sender = self.call("eth_accounts")[0]
        self.call("eth_sendTransaction", {"from": sender, "to": TOKEN, "data": f"0x{amount:064x}"})
        self.mine_to(self.head() + 1)
        return self.head()

    def keccak(self, data):
        return bytes.fromhex(self.call("web3_sha3", "0x" + data.hex())[2:])

    def emit(self, address, topics, data):
        """Adds a block with one transaction, in which `address` logs this. Returns the log."""
        self.call("anvil_setCode", address, emitter_code(len(topics)))
        call = {"to": address, "data": "0x" + b"".join([*topics, data]).hex()}
        sent = self.call("eth_sendTransaction", call | {"from": self.call("eth_accounts")[0]})
        self.mine_to(self.head() + 1)
        (log,) = self.call("eth_getTransactionReceipt", sent)["logs"]
        return log

    def kill(self):
        # npm's `anvil` is a wrapper, which passes on SIGTERM and does not wait for its child.
        self.stop()
        wait_until(self._is_gone, "Anvil to end")

    def _is_ready(self):
        if match := re.search(r"Listening on (\S+:\d+)\D", self.log()):
            self.address = match[1]
        return match

    def _is_gone(self):
        if not self.address:
            return True
        host, port = self.address.split(":")
        with socket.socket() as probe:
            return probe.connect_ex((host, int(port))) != 0
