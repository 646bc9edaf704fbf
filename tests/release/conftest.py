"""The files in dist/, and bare systems to run them in."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[1] / "system"))

from harness import SOURCE_DIR
from harness.tools import run, tool


@pytest.fixture(scope="session")
def artifact():
    """`artifact("*.deb")` gives the one file that matches."""

    def find(pattern):
        (found,) = (SOURCE_DIR / "dist").glob(pattern)
        return found

    return find


@pytest.fixture(scope="session")
def version():
    return re.search(r"VERSION (\S+) LANGUAGES", (SOURCE_DIR / "CMakeLists.txt").read_text())[1]


@pytest.fixture(scope="session")
def inside():
    """`inside(root)` starts a command that sees only that folder. All that it starts ends with it."""
    if os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chroot needs root")
    isolated = [tool("unshare"), "--pid", "--fork", "--kill-child"]
    # Twice, since a change of user cancels --kill-child: the outer one's child stays root.
    return lambda root, *options: [*isolated, *isolated, "--mount-proc", f"--root={root}", *options]


@pytest.fixture(scope="session", params=["bookworm", "trixie"])
def debian(request, inside, tmp_path_factory):
    """A new root of Debian 12 or 13, with its required packages and nothing else."""
    root = tmp_path_factory.mktemp(request.param)
    kept = SOURCE_DIR / ".tools/roots" / f"{request.param}.tar"
    if kept.exists():
        run("tar", "-xf", kept, "-C", root)
    else:
        run(tool("debootstrap"), "--variant=minbase", request.param, root)
        kept.parent.mkdir(exist_ok=True)
        run("tar", "-cf", kept.with_suffix(".part"), "-C", root, "--exclude=*.deb", ".")
        kept.with_suffix(".part").rename(kept)
    yield root
    shutil.rmtree(root)
