"""Runs the commands of each guide, and compares their output with what the page shows."""

import pytest
from harness import SOURCE_DIR
from harness.guide import Reader

# Each guide, and a word from the output of its last command.
GUIDES = {
    "tutorial": "acme/gas",
    "waiting": "3",
    "operations": "worker-1",
}


@pytest.mark.parametrize("guide", GUIDES)
def test_the_commands_do_what_the_page_shows(guide, start_server, tmp_path):
    output = Reader(start_server, tmp_path / "work").follow(SOURCE_DIR / f"docs/{guide}.md")
    assert GUIDES[guide] in output, "the page's last command did not run"


@pytest.mark.parametrize("step", ["$ echo one\ntwo\n", "$ false\n", "$ echo error:\nerror:\n"])
def test_a_wrong_page_is_noticed(step, start_server, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```console\n{step}```\n")
    with pytest.raises(AssertionError):
        Reader(start_server, tmp_path / "work").follow(page)
