"""Runs the commands of docs/tutorial.md, and compares their output with what the page shows."""

import re
import shlex
import subprocess

from harness import BIN_DIR, SOURCE_DIR, Server
from harness.ampgw import clean_environment

TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:]{8}Z")


def steps():
    """Yields each command with the output shown under it."""
    page = (SOURCE_DIR / "docs/tutorial.md").read_text()
    for block in re.findall(r"```console\n(.*?)```", page, re.DOTALL):
        for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            yield step.split("\n", 1)


def matches(shown, output):
    """Any time equals any other. `...` is any lines, or within a line any text."""
    pattern = "".join(
        r"(?:.*\n)*" if line == "..." else ".*".join(map(re.escape, line.split("..."))) + r"\n"
        for line in TIME.sub("TIME", shown).splitlines()
    )
    return re.fullmatch(pattern, TIME.sub("TIME", output))


def test_the_commands_do_what_the_page_shows(start_server, tmp_path):
    ours = {"$PWD/build/bin": shlex.quote(str(BIN_DIR))}  # Each server adds its free port.
    ours["$(mktemp -d)"] = shlex.quote(str(tmp_path / "copy"))
    exports, status, output = [], 0, ""
    for command, shown in steps():
        for theirs, replacement in ours.items():
            command = command.replace(theirs, replacement)
        if command.startswith(("export ", "cd ")):
            exports.append(command)
        elif command.endswith("&"):
            program, listen, address, *flags = shlex.split(command[:-1])
            assert listen == "--listen"
            ours[address] = start_server(Server, [BIN_DIR / program, *flags]).address
        else:
            done = subprocess.run(
                ["bash", "-c", "\n".join([*exports, f"(exit {status})", command])],
                cwd=SOURCE_DIR,
                env=clean_environment(),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=70,
                check=False,
            )
            status, output = done.returncode, done.stdout
            assert matches(shown, output), f"$ {command}\n{output}"
            assert (status != 0) == ("error:" in shown), f"$ {command}\n{output}"
    assert "acme/gas" in output, "the page's last command did not run"
