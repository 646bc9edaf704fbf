"""Projects and manifests for scenarios."""

import json

from harness import RAW_MANIFEST

# The dataset `eth`, which follows the chain. Lines that are added to it are further keys.
ETH = '[datasets.eth]\nversion = "1.0.0"\nmanifest = "eth.json"\n'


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


class Project:
    """A project of the namespace `acme`, in `folder`. It starts with the file `eth.json`."""

    def __init__(self, folder, ampgw):
        self.folder, self._ampgw = folder, ampgw
        self.write_json("eth.json", raw_manifest())

    def write(self, *datasets):
        """Replaces the project file with the TOML of these datasets."""
        (self.folder / "amp-project.toml").write_text("\n".join(['namespace = "acme"', *datasets]))

    def write_json(self, name, value):
        (self.folder / name).write_text(json.dumps(value))

    def plan(self, status=0):
        """The `ProjectPlan`, as JSON."""
        ran = self._ampgw.run("plan --json --project", self.folder, status=status)
        return json.loads(ran.out.text)["plan"]

    def apply(self, *flags, status=0):
        """Gives what `ampgw` printed."""
        ran = self._ampgw.run("apply --yes --project", self.folder, *flags, status=status)
        return ran.out.text + ran.err.text

    def assert_plan_is_empty(self):
        self._ampgw.run("plan --exit-code --project", self.folder)
