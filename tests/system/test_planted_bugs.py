"""The bugs that scripts/planted-bugs puts into the gateway still fit its source."""

import re
import subprocess

import pytest
from harness.paths import SOURCE_DIR

PATCHES = sorted((SOURCE_DIR / "tests/simulation/planted").rglob("*.patch"))


@pytest.mark.parametrize("patch", PATCHES, ids=lambda patch: patch.stem)
def test_a_patch_applies(patch):
    check = ["git", "apply", "--unidiff-zero", "--check", patch]
    result = subprocess.run(check, cwd=SOURCE_DIR, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("patch", PATCHES, ids=lambda patch: patch.stem)
def test_every_hunk_quotes_a_line_of_the_source(patch):
    # Otherwise git places it by line number alone, however the code has moved.
    assert not re.search(r"^@@ -\d+,0 ", patch.read_text(), re.MULTILINE)


def test_the_page_lists_every_bug():
    section = (SOURCE_DIR / "tests/simulation/README.md").read_text().split("## Can it fail?")[1]
    listed = re.findall(r"^\| `([a-z-]+)` \|", section, re.MULTILINE)
    assert listed
    assert sorted(listed) == sorted(patch.stem for patch in PATCHES)
