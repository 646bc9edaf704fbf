"""Datasets with JavaScript functions. No test calls one, so Amp needs no JavaScript engine."""

from rig.project import ETH, derived

HALF = {
    "inputTypes": ["Float64"],
    "outputType": "Float64",
    "source": {"source": "function half(x) { return x / 2; }", "filename": "half.js"},
}
FUNCTIONS = 'functions = "functions.json"'


def published_functions(amp, dataset):
    return amp.request("GET", f"/datasets/{dataset}/versions/latest/manifest")["functions"]


def test_a_dataset_with_only_functions_is_published(amp, project):
    project.write_json("math.json", {"kind": "manifest", "functions": {"half": HALF}})
    project.write('[datasets.math]\nversion = "1.0.0"\nmanifest = "math.json"')
    project.apply()
    assert published_functions(amp, "acme/math") == {"half": HALF}
    # A query's plan resolves the function, and does not run it.
    (row,) = amp.query(
        """SELECT count(*) AS n FROM (SELECT "acme/math@latest".half(1.0) WHERE false)"""
    )
    assert row == {"n": 0}
    project.assert_plan_is_empty()


def test_a_key_of_a_function_that_amp_drops_is_no_change(amp, project):
    project.write_json("functions.json", {"half": HALF | {"description": "Divides by two."}})
    blocks = "SELECT block_num FROM eth.blocks"
    project.write(ETH, derived("math", FUNCTIONS, "ready.block = 20", numbers=blocks))
    project.apply()
    assert published_functions(amp, "acme/math") == {"half": HALF}
    assert amp.column("acme/math@latest", "numbers") == list(range(21))
    project.assert_plan_is_empty()
