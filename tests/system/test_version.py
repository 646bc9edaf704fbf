"""The source has one version, and no release has had it."""

import json
import re

import tomllib
from harness import SOURCE_DIR
from harness.released import RELEASED_DIR


def text(path):
    return (SOURCE_DIR / path).read_text()


def numbers(version):
    return [int(part) for part in version.split("+")[0].split(".")]


VERSION = re.search(r"VERSION (\S+) LANGUAGES", text("CMakeLists.txt"))[1]
RELEASES = [folder.name for folder in RELEASED_DIR.iterdir()]


def test_every_package_has_the_version():
    lock = json.loads(text("client/typescript/package-lock.json"))
    found = {
        "python": tomllib.loads(text("client/python/pyproject.toml"))["project"]["version"],
        "typescript": json.loads(text("client/typescript/package.json"))["version"],
        "lock file": lock["version"],
        "lock file's root": lock["packages"][""]["version"],
        "image": re.search(r"newTag: ([\w.]+)", text("deploy/kubernetes/kustomization.yaml"))[1],
    }
    assert found == dict.fromkeys(found, VERSION)


def test_the_version_is_above_every_release():
    assert numbers(VERSION) > max(map(numbers, RELEASES))


def test_the_changelog_has_the_version_and_every_release():
    newest, *older = re.findall(r"(?m)^## (.*)", text("CHANGELOG.md"))
    assert newest == f"{VERSION} (not yet released)"
    assert sorted(older) == sorted(RELEASES)
