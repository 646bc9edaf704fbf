"""The API's manuals agree with the protos and with the server."""

import re
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pool
from harness import stubs
from harness.paths import SOURCE_DIR

CODE = r"[A-Z][A-Z_]+"


def read(path):
    return (SOURCE_DIR / path).read_text()


def column(markdown, heading):
    """The cells under `heading`, in every table that has it."""
    for table in re.findall(r"(?:^\|.*\n)+", markdown, re.MULTILINE):
        headings, _, *rows = (
            [cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines()
        )
        if heading in headings:
            yield from (row[headings.index(heading)] for row in rows)


def unknown_names(cell):
    """Those of a cell's `Rpc`, `Message.field` and `.field` that the API lacks."""
    rpcs = {method.name for method, _ in stubs.methods()}
    message = ""
    for name in re.findall(r"`([^`]*)`", cell):
        owner, dot, field = name.partition(".")
        message = owner or message
        if not (has_field(message, field) if dot else name in rpcs):
            yield name


def has_field(message, field):
    try:
        found = descriptor_pool.Default().FindMessageTypeByName(f"amp.gateway.v1.{message}")
    except KeyError:
        return False
    return field in found.fields_by_name


def test_reference_is_current():
    command = [sys.executable, SOURCE_DIR / "scripts/api_reference.py"]
    generated = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    is_current = generated == read("docs/api-reference.md")
    assert is_current, "run: scripts/api_reference.py > docs/api-reference.md"


def test_reference_links_lead_to_headings():
    reference = read("docs/api-reference.md")
    headings = {h.lower().replace(" ", "-") for h in re.findall(r"(?m)^#+ (.*)", reference)}
    links = set(re.findall(r"\]\(#(.*?)\)", reference))
    assert {f"{method.name.lower()}request" for method, _ in stubs.methods()} <= links <= headings


def test_sdk_mapping_names_only_what_exists():
    pages = read("docs/sdk-mapping.md") + "\n" + read("proto/sdk-fields.md")
    cells = list(column(pages, "Gateway"))
    assert len(cells) > 100 and all("`" in cell for cell in cells)
    assert [name for cell in cells for name in unknown_names(cell)] == []


def test_a_wrong_name_is_noticed():
    cell = "`GetJob`, `GetJobs`; `Job.id`, `.status`, `.state`; `Task.id`"
    assert list(unknown_names(cell)) == ["GetJobs", ".state", "Task.id"]


@pytest.fixture
def reasons():
    """Each constant of reasons.h, and its text."""
    return dict(re.findall(r'char (k\w+)\[\] =\s+"(\w+)"', read("server/call/reasons.h")))


@pytest.fixture
def documented_codes():
    rows = re.findall(rf"(?m)^\| `({CODE})` \|([^|]*)\|[^|\n]*\|$", read("docs/api-conventions.md"))
    return {reason: re.findall(CODE, codes) for reason, codes in rows}


def test_conventions_give_every_reason_and_no_other(reasons, documented_codes):
    assert reasons and documented_codes.keys() == set(reasons.values())
    assert all(documented_codes.values())


def test_conventions_give_the_code_that_the_server_pairs_with_a_reason(reasons, documented_codes):
    """The end-to-end suite checks the same for each error that it gets."""
    source = "".join(path.read_text() for path in (SOURCE_DIR / "server").rglob("*.cc"))
    pairs = set(re.findall(r"StatusCode::k(\w+),\s+reason::(k\w+)", source))
    assert len(pairs) > len(reasons) / 2
    for code, constant in pairs:
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", code).upper()
        assert name in documented_codes[reasons[constant]], reasons[constant]


def test_the_docs_name_every_feature_and_only_real_recordings():
    recordings = read("tests/recordings/README.md")
    names = re.search(r"kNames\[\] = \{(.*?)\}", read("server/controller/features.cc"), re.DOTALL)[
        1
    ]
    features = re.findall(r"`(\w+)`", " ".join(column(read("docs/architecture.md"), "Feature")))
    assert sorted(features) == sorted(re.findall(r'"(\w+)"', names))

    cited = set(re.findall(r"`(.*?)`", " ".join(column(recordings, "Recording"))))
    assert cited and cited <= {path.stem for path in SOURCE_DIR.glob("tests/recordings/*/*.jsonl")}
