"""Follows a page of the manual as its reader would, and compares the output with the page's.

Each `$ command` of a `console` block is run, and one that ends in `&` is a server. Any other block
whose first line is `# NAME.EXT` is saved as that file.
"""

import re
import shlex
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from .ampgw import clean_environment
from .paths import BIN_DIR, SOURCE_DIR
from .server import Server

PYTHON_CLIENT = SOURCE_DIR / "client/python/src"
TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}Z")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def matches(shown: str, output: str) -> bool:
    """Any time equals any other. `...` is any lines, or within a line any text."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in TIME.sub("TIME", shown).splitlines()
    )
    return re.fullmatch(pattern, TIME.sub("TIME", output)) is not None


class Reader:
    """One shell in the repository's root. `folder` stands in for what `mktemp -d` makes."""

    def __init__(self, start_server: Callable[..., Server], folder: Path) -> None:
        self._start_server = start_server
        self._folder = folder
        self._setup = [f"cd {shlex.quote(str(SOURCE_DIR))}"]
        self._status = 0
        # Each server adds its free port.
        self._replacements = {
            "$PWD/build/bin": shlex.quote(str(BIN_DIR)),
            "$(mktemp -d)": shlex.quote(str(folder)),
            "127.0.0.1:1621": "127.0.0.1:0",
            "python3 ": shlex.join(["env", f"PYTHONPATH={PYTHON_CLIENT}", sys.executable]) + " ",
        }

    def follow(self, page: Path) -> str:
        """Returns the output of the page's last command."""
        self._folder.mkdir()
        output = ""
        for language, block in BLOCK.findall(page.read_text()):
            if language == "console":
                for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                    command, shown = step.split("\n", 1)
                    output = self._run(self._adapt(command), shown)
            elif name := re.match(r"# (\S+\.\w+)\n", block):
                (self._folder / name[1]).write_text(self._adapt(block))
        return output

    def _adapt(self, text: str) -> str:
        for theirs, ours in self._replacements.items():
            text = text.replace(theirs, ours)
        return text

    def _shell(self, *lines: str) -> list[str]:
        return ["bash", "-c", "\n".join([*self._setup, *lines]), "bash"]

    def _run(self, command: str, shown: str) -> str:
        if command.startswith(("export ", "cd ")):
            self._setup.append(command)
            return ""
        if command.endswith("&"):
            program, listen, address, flags = command.split(" ", 3)
            assert listen == "--listen"
            server = self._shell(f'exec {program} {flags[:-1]} "$@"')
            self._replacements[address] = self._start_server(Server, server).address
            return ""
        done = subprocess.run(
            self._shell(f"(exit {self._status})", command),
            env=clean_environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=70,
            check=False,
        )
        self._status = done.returncode
        assert matches(shown, done.stdout), f"$ {command}\n{done.stdout}"
        assert (done.returncode != 0) == ("error:" in shown), f"$ {command}\n{done.stdout}"
        return done.stdout
