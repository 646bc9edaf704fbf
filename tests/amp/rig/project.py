"""Projects and manifests for scenarios."""

import json

from harness import RAW_MANIFEST

# The dataset `eth`, which follows the chain. Lines that are added to it are further keys.
ETH = '[datasets.eth]\nversion = "1.0.0"\nmanifest = "eth.json"\n'
# The same, with the manifest that the gateway makes.
CHAIN = ETH.replace('manifest = "eth.json"', 'raw = { kind = "evm-rpc", network = "mainnet" }')
PRUNE = ["--prune", "--delete-data"]


def raw_manifest(*tables):
    """The example's, with all its tables or only these."""
    manifest = json.loads(RAW_MANIFEST.read_text())
    if tables:
        manifest["tables"] = {name: manifest["tables"][name] for name in tables}
    return manifest


def derived(name, *keys, version="1.0.0", **tables):
    """The TOML of a dataset over `eth`. `tables` has each table's SQL."""
    lines = [f"[datasets.{name}]", f'version = "{version}"', 'dependencies = { eth = "eth" }']
    lines += [f"tables.{table}.sql = {json.dumps(sql)}" for table, sql in tables.items()]
    return "\n".join([*lines, *keys, ""])


def labelled(label, *keys, name="gas", version="1.0.0"):
    """Its table `per_block` has a row for each block. `label` tells its versions apart."""
    sql = f"SELECT block_num, '{label}' AS label FROM eth.blocks"
    return derived(name, *keys, version=version, per_block=sql)


def label_of(amp, dataset):
    """The label that a reader of a `labelled` dataset gets."""
    (row,) = amp.query(f'SELECT DISTINCT label FROM "{dataset}".per_block')
    return row["label"]


def errors_in(plan):
    """Their reasons."""
    findings = plan.get("findings", [])
    return [each["reason"] for each in findings if each["severity"] == "FINDING_SEVERITY_ERROR"]


class Project:
    """A project in a new `folder`. It starts with the file `eth.json`."""

    def __init__(self, folder, ampgw, namespace="acme"):
        self.folder, self._ampgw, self._namespace = folder, ampgw, namespace
        folder.mkdir()
        self.write_json("eth.json", raw_manifest())

    def write(self, *datasets):
        """Replaces the project file with the TOML of these datasets."""
        lines = [f'namespace = "{self._namespace}"', *datasets]
        (self.folder / "amp-project.toml").write_text("\n".join(lines))

    def write_next_eth(self, *rest):
        """Writes `eth` 1.1.0, which starts at block 1, and then further keys and datasets."""
        self.write_json("eth.json", raw_manifest() | {"start_block": 1})
        self.write(ETH.replace("1.0.0", "1.1.0"), *rest)

    def write_json(self, name, value):
        (self.folder / name).write_text(json.dumps(value))

    def plan(self, *flags, status=0):
        """The `ProjectPlan`, as JSON."""
        ran = self._ampgw.run("plan --json --project", self.folder, *flags, status=status)
        return json.loads(ran.out.text)["plan"]

    def apply(self, *flags, status=0):
        """Gives what `ampgw` printed."""
        ran = self._ampgw.run("apply --yes --project", self.folder, *flags, status=status)
        return ran.out.text + ran.err.text

    def assert_plan_is_empty(self):
        self._ampgw.run("plan --exit-code --project", self.folder)
