import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from crawlhouse.cli.main import COMMANDS, SECTIONS, main

RELEASED = (
    "run start pause resume stop revisit reextract batch sql export report why status seeds preview maintain purge "
    "up demo"
)


def commands_of(group):
    context = click.Context(group)
    return {name: group.get_command(context, name) for name in group.list_commands(context)}


def help_of(*words, width):
    done = CliRunner().invoke(main, [*words, "--help"], terminal_width=width)
    assert done.exit_code == 0
    return done.output


def test_the_help_lists_every_command_once_under_its_job():
    blocks = [block.split("\n") for block in help_of(width=110).strip().split("\n\n")[-len(SECTIONS) :]]
    listed = {title: [row.split()[0] for row in rows] for title, *rows in blocks}
    assert listed == {f"{title}:": list(names) for title, names in SECTIONS.items()}
    assert sum(map(len, listed.values())) == len(COMMANDS)
    assert set(RELEASED.split()) <= COMMANDS.keys()


@pytest.mark.parametrize("width", [50, 60, 78, 110])
def test_no_list_of_commands_cuts_a_line_off(width):
    groups = {(): main} | {(name,): each for name, each in commands_of(main).items() if isinstance(each, click.Group)}
    assert ("batch",) in groups
    for words, group in groups.items():
        shown = help_of(*words, width=width).partition("Options:")[2]
        assert "..." not in shown
        assert max(map(len, shown.split("\n"))) <= width
        for name, command in commands_of(group).items():
            first_line = command.help.partition("\n")[0]
            assert first_line.endswith(".")
            assert f"{name} {first_line}" in " ".join(shown.split())


def test_the_help_imports_no_command():
    code = "import sys; from crawlhouse.cli.main import main; main(['-h'], standalone_mode=False); print(*sys.modules)"
    words = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"Crawl:", "crawlhouse.cli.main"} <= set(words)
    assert not {"duckdb", "pyarrow", "pydantic", "crawlhouse.cli.run"} & set(words)
