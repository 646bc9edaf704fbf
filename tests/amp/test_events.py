"""From an ABI to rows in two commands. The ABIs are those whose SQL the golden files pin."""

import datetime
import json
from pathlib import Path

import pytest
from harness import wait_until
from rig import PATIENCE, QueryError, abi

GOLDEN = Path(__file__).resolve().parents[1] / "core/golden/events"
CONTRACT, OTHER = "0x" + "c0" * 20, "0x" + "0d" * 20
ALICE, BOB = b"\xa1" * 20, b"\0" * 19 + b"\xb0"
WORD = bytes(range(224, 256))
WIDTHS = (8, 16, 24, 32, 40, 64, 72, 120, 128, 248, 256)


class Contract:
    """Logs the events of one golden ABI, and keeps the rows that each table should get."""

    def __init__(self, amp, name):
        self._amp, self.name, self.file = amp, name, GOLDEN / f"{name}.json"
        self._entries = json.loads(self.file.read_text())
        self.expected = {}

    def log_of(self, event, values, overload=0):
        return abi.log_of(self._entry(event, overload), values, self._amp.chain.keccak)

    def emit(self, event, table, columns, overload=0, address=CONTRACT):
        """`columns` has a value for each argument, in order. Names in brackets get no column."""
        inputs = self._entry(event, overload)["inputs"]
        row = {
            name: self._shown(each, value)
            for each, (name, value) in zip(inputs, columns.items(), strict=True)
            if not name.startswith("(")
        }
        self.emit_raw(*self.log_of(event, columns.values(), overload), table, row, address)

    def emit_raw(self, topics, data, table=None, row=None, address=CONTRACT):
        log = self._amp.chain.emit(address, topics, data)
        if table is None:
            return
        block = self._amp.chain.call("eth_getBlockByNumber", log["blockNumber"], False)
        time = datetime.datetime.fromtimestamp(int(block["timestamp"], 16), datetime.UTC)
        ours = {
            "block_num": int(log["blockNumber"], 16),
            "timestamp": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "tx_hash": log["transactionHash"][2:],
            "log_index": int(log["logIndex"], 16),
            "address": address[2:],
        }
        self.expected.setdefault(table, []).append(ours | row)

    def rows(self, table, where="true"):
        """Without Amp's own columns. The query server leaves out a null."""
        sql = f'SELECT * FROM "acme/{self.name}"."{table}" WHERE {where} ORDER BY block_num'
        rows = self._amp.query(sql)
        return [{key: row[key] for key in row if not key.startswith("_")} for row in rows]

    def assert_has_the_rows(self):
        for table, expected in self.expected.items():
            found = self._wait_for_rows(table, len(expected))
            assert found == expected
            assert [list(row) for row in found] == [list(row) for row in expected]
        manifest = self._amp.request("GET", f"/datasets/acme/{self.name}/versions/latest/manifest")
        assert set(manifest["tables"]) == set(self.expected)

    def _wait_for_rows(self, table, count):
        found = None

        def has_them():
            nonlocal found
            try:
                found = self.rows(table)
            except QueryError as error:
                found = error
            return isinstance(found, list) and len(found) >= count

        wait_until(has_them, lambda: f"{count} rows of {table}: {found}", PATIENCE)
        return found

    def _entry(self, event, overload):
        return [each for each in self._entries if each["name"] == event][overload]

    def _shown(self, each, value):
        """As the query server writes it."""
        is_composite = isinstance(value, list | dict)
        if each.get("indexed") and (is_composite or each["type"] in ("string", "bytes")):
            return abi.topic_of(each, value, self._amp.chain.keccak).hex()
        if is_composite:
            parts = [self._shown(*part) for part in abi.parts_of(each, value)]
            return dict(zip(value, parts, strict=True)) if isinstance(value, dict) else parts
        if isinstance(value, bytes):
            return value.hex()
        return str(value) if each["type"].endswith("int256") else value


@pytest.fixture
def publish(ampgw, tmp_path):
    """Runs the two commands, and gives what the second printed."""

    def run(contract, *addresses, start_block=0):
        folder = tmp_path / "project"
        flags = ["--abi", f"{contract.name}={contract.file}", "--start-block", str(start_block)]
        for address in addresses:
            flags += ["--address", f"{contract.name}={address}"]
        ampgw.run("init --namespace acme --network mainnet --project", folder, *flags)
        ran = ampgw.run("apply --yes --project", folder)
        return ran.out.text + ran.err.text

    return run


def transfer(value):
    return {"from": ALICE, "to": BOB, "value": value}


@pytest.mark.parametrize("count", [1, 1000])
def test_a_token_has_the_logs_of_its_addresses_from_the_start_block_on(amp, publish, count):
    addresses = [CONTRACT, *(f"0x{each:040x}" for each in range(5000, 4999 + count))]
    token = Contract(amp, "erc20")
    token.emit("Transfer", None, transfer(1))
    start_block = amp.chain.head() + 1
    token.emit("Transfer", "transfer", transfer(2))
    token.emit("Transfer", None, transfer(3), address=OTHER)
    token.emit("Transfer", "transfer", transfer(4), address=addresses[-1])
    token.emit("Approval", "approval", {"owner": BOB, "spender": ALICE, "value": 2**256 - 1})
    publish(token, *addresses, start_block=start_block)
    token.assert_has_the_rows()

    token.emit("Transfer", "transfer", transfer(0))
    token.assert_has_the_rows()


def test_names(amp, publish):
    names = Contract(amp, "names")
    names.emit("Transfer", "transfer_3", {"from": ALICE, "to": BOB, "token_id": 7})
    names.emit("Transfer", "transfer", transfer(8), overload=1)
    names.emit("Transfer", "transfer_4", transfer(9) | {"data": b"\x01"}, overload=2)
    names.emit("Transfer", "transfer_3", {"from": BOB, "to": ALICE, "token_id": 10})
    names.emit("Transfer_2", "transfer_2", {"ok": True})
    names.emit("Paused", "paused", {})
    names.emit("Unnamed", "unnamed", {"arg0": ALICE, "arg1": 1, "arg2": "two"})
    words = {"select": 1, "from": 2, "group": 3, "null": 4}
    names.emit("Order", "order", words | {"data": b"\x05", "topic1": True, "event": 6})
    ours = {"arg_address": BOB, "arg_timestamp": 1, "arg_block_num": 2, "arg_tx_hash": WORD}
    names.emit("Ours", "ours", ours | {"arg_log_index": 3, "arg_tx_hash_2": "text"})
    spelt = ["amount", "amount_3", "amount_2", "new_uri", "token_ids", "arg_1st"]
    names.emit("ERC20Spelling$", "erc20_spelling", {name: at for at, name in enumerate(spelt)})
    names.emit("event", "event", {"arg0": False})
    publish(names, CONTRACT)
    names.assert_has_the_rows()


def emit_each_type(types):
    """Twice: with large values, and then with small or empty ones.

    The 64-bit columns stop one short of their whole range, on which a filter makes an unoptimised
    Amp panic, in any table.
    """
    types.emit("Unsigned", "unsigned", {f"u{bits}": 2**bits - 1 for bits in WIDTHS})
    types.emit("Unsigned", "unsigned", {f"u{bits}": int(bits == 64) for bits in WIDTHS})
    types.emit("Signed", "signed", {f"i{bits}": 2 ** (bits - 1) - 1 for bits in WIDTHS})
    types.emit("Signed", "signed", {f"i{bits}": (bits == 64) - 2 ** (bits - 1) for bits in WIDTHS})
    types.emit("Topics", "topics", {"tick": 887272, "flag": True, "amount": 2**128 - 1})
    types.emit("Topics", "topics", {"tick": -887272, "flag": False, "amount": 0})
    sizes = {"selector": 4, "one": 1, "twenty": 20, "most": 31, "all": 32, "callback": 24}
    for source in (WORD, bytes(32)):
        types.emit("Words", "words", {name: source[:size] for name, size in sizes.items()})
    for text, blob in (("naïve 'text' \0 🙂" * 9, WORD * 2 + b"\0"), ("", b"")):
        texts = {"text": text, "blob": blob, "selector": WORD[:4], "flag": bool(text)}
        types.emit("Texts", "texts", texts)
        hashed = {"text_hash": text, "list_hash": [WORD[:4]], "pair_hash": {"n": 1, "s": text}}
        types.emit("Hashes", "hashes", hashed | {"plain": text})
    for count in (2, 0):
        arrays = {
            "amounts": [2**256 - 1, 1][:count],
            "owners": [ALICE, BOB, ALICE],
            "ticks": [[-1, 2], []][:count],
            "pairs": [[2**128 - 1, 0], [1, 2]][:count],
            "texts": ["", "b"],
            "roots": [WORD] * count,
            "flags": [True, False][:count],
            "blobs": [b"", WORD][:count],
            "grid": [[True, False], [False, False]],
            "rows": [[WORD] * count],
        }
        types.emit("Arrays", "arrays", arrays)
        order = {"maker": ALICE, "fee_amount": 2**95 * count // 2, "arg2": WORD[:4]}
        order |= {"parts": [1, 65535][:count], "asset": {"name": "gold", "address": count}}
        types.emit("Tuples", "tuples", {"order": order, "after": count})
        item = {"c0": 255, "c1": BOB, "c2": "x", "c3": [WORD] * 2, "c4": {"c0": -5, "c1": [True]}}
        pairs = [{"c0": ALICE, "c1": 1}, {"c0": BOB, "c1": 2**255}]
        lists = {"items": [item] * count, "pairs": pairs, "single": [{"c0": count}]}
        types.emit("TupleArrays", "tuple_arrays", lists)
        types.emit("Deep", "deep", {"deep": nested({"tag": WORD[:2], "n": -count})})


def nested(value):
    for _ in range(7):
        value = {"in": value}
    return value


def test_types_and_filters_on_them(amp, publish):
    types = Contract(amp, "types")
    emit_each_type(types)
    publish(types, CONTRACT)
    types.assert_has_the_rows()

    # Each is true of the table's first row alone.
    filters = [
        *(("unsigned", f"u{bits} > 100") for bits in WIDTHS[:-1]),
        *(("signed", f"i{bits} > -100") for bits in WIDTHS[:-1]),
        ("unsigned", f"u256 = '{2**256 - 1}'"),
        ("topics", f"amount = CAST('{2**128 - 1}' AS DECIMAL(76, 0))"),
        ("topics", "flag"),
        ("topics", "tick = 887272"),
        ("words", f"selector = x'{WORD[:4].hex()}'"),
        ("texts", "text <> ''"),
        ("arrays", "amounts[2] = '1'"),
        ("arrays", "array_has(ticks[1], -1)"),
        ("tuples", "\"order\"['fee_amount'] > 0"),
        ("tuples", "\"order\"['asset']['address'] = '2'"),
        ("tuples", '"after" = 2'),
        ("tuple_arrays", "items[1]['c0'] = 255"),
    ]
    for table, where in filters:
        assert types.rows(table, where) == types.expected[table][:1], where

    for bits in WIDTHS[:-1]:
        assert types.rows("signed", f"i{bits} < 0") == types.expected["signed"][1:], bits

    # A 256-bit integer is text, which Amp compares with a number as text.
    assert types.rows("signed", "i256 > 6") == []
    assert types.rows("signed", "CAST(i256 AS DOUBLE) > 6") == types.expected["signed"][:1]


def test_another_dataset_can_read_each_table(amp, ampgw, publish, tmp_path):
    types = Contract(amp, "types")
    emit_each_type(types)
    publish(types, CONTRACT)
    lines = ["", "[datasets.copy]", 'version = "1.0.0"', 'dependencies = { up = "types" }']
    lines += [f"""tables.{name}.sql = 'SELECT * FROM up."{name}"'""" for name in types.expected]
    with (tmp_path / "project/amp-project.toml").open("a") as file:
        file.write("\n".join(lines))
    ampgw.run("apply --yes --project", tmp_path / "project")

    emit_each_type(types)
    types.name = "copy"
    types.assert_has_the_rows()


def test_malformed_logs_of_any_contract_give_nulls_and_do_not_stop_the_job(amp, publish):
    types = Contract(amp, "types")
    ones = b"\xff" * 32
    first_topic = {
        each["name"]: amp.chain.keccak(abi.signature(each).encode())
        for each in json.loads(types.file.read_text())
    }

    def emit(event, data, table=None, row=None, topics=()):
        types.emit_raw([first_topic[event], *topics], data, table, row or {}, OTHER)

    # Numbers that are too large for their types.
    emit("Unsigned", ones * 11, "unsigned", {"u256": str(2**256 - 1)})
    emit("Signed", abi.word(2**254) * 11, "signed", {"i256": str(2**254)})
    emit("Topics", b"", "topics", {"flag": True}, [abi.word(2**254), abi.word(1), ones])
    # Data that is short, or points outside itself.
    for data in (b"", ones[:31], ones * 20, abi.word(32) + abi.word(2**40) * 20):
        emit("Texts", data, "texts")
        emit("Arrays", data, "arrays")
        emit("TupleArrays", data, "tuple_arrays")
        emit("Tuples", data, "tuples", {"order": {"asset": {}}})
    emit("Unsigned", ones * 10, "unsigned")
    emit("Words", b"", "words", {"selector": "ffffffff"}, [ones])
    emit("Deep", b"", "deep", {"deep": nested({})})
    # Bytes that are not UTF-8.
    _, data = types.log_of("Texts", [b"a\xff", b"", ones, True])
    emit(
        "Texts", data, "texts", {"text": "a\ufffd", "blob": "", "selector": "ff" * 4, "flag": True}
    )
    # A large number within an array.
    pairs = [{"c0": ALICE, "c1": 1}] * 2
    _, data = types.log_of("TupleArrays", [[], pairs, [{"c0": 256}]])
    shown = [{"c0": ALICE.hex(), "c1": "1"}] * 2
    emit("TupleArrays", data, "tuple_arrays", {"items": [], "pairs": shown, "single": [{}]})
    # Another number of topics is another event.
    emit("Topics", b"", topics=[ones] * 2)
    emit("Unsigned", bytes(32 * 11), topics=[ones])

    emit_each_type(types)
    publish(types)
    types.assert_has_the_rows()


def test_what_amp_cannot_decode_is_left_out_with_a_warning(amp, publish):
    rest = Contract(amp, "left_out")
    rest.emit("Hidden", None, {"n": 1})
    rest.emit("Either", None, {"a": ALICE, "b": BOB})
    rest.emit("Kept", "kept", {"n": 2})
    rest.emit("Cut", "cut", {"(cuts)": [{"c0": ALICE, "c1": [WORD[:4]]}], "init": BOB})
    rest.emit("Selectors", "selectors", {"(selectors)": [WORD[:4]]})
    printed = " ".join(publish(rest, CONTRACT).split())
    rest.assert_has_the_rows()
    for event in ("Hidden", "Rate", "Moved", "Either"):
        assert f"event {event} has no table" in printed
    assert "table cut has no column cuts" in printed
