import re
import shlex
from importlib.metadata import version

import click
import pytest

from faster_device.cli import main


def commands(command=main, path=()):
    yield path
    if isinstance(command, click.Group):
        for name in command.list_commands(None):
            yield from commands(command.get_command(None, name), (*path, name))


def parse(words):
    """Raises if an option, an argument or a value is wrong. Runs nothing."""
    command, context = main, None
    while True:
        context = command.make_context("faster", list(words), context)
        if not isinstance(command, click.Group):
            return
        if not (words := click.Command.parse_args(command, context, list(words))):
            return
        _, command, words = command.resolve_command(context, words)


@pytest.mark.parametrize("path", list(commands()), ids=" ".join)
def test_help_has_examples_that_the_command_accepts(faster, path):
    text = faster(*path, "--help").stdout
    lines = re.findall(r"^ +(?:sudo (?:-u faster )?)?faster (?!.*\.$)([^>\n]+)", text, re.MULTILINE)
    examples = [shlex.split(line) for line in lines]
    assert any(tuple(words[: len(path)]) == path for words in examples)
    for words in examples:
        parse(words)


def test_the_version_is_the_packages(faster):
    assert faster("--version").stdout == f"faster, version {version('faster-device')}\n"
