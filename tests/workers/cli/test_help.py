import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

import patentstream
from patentstream.cli import main
from tests.support import run


@pytest.mark.parametrize("name", main.list_commands(click.Context(main)))
def test_a_commands_own_help_states_its_listed_summary_once(name):
    command = main.get_command(click.Context(main), name)
    summary = command.help.partition("\n")[0]

    listed = " ".join(CliRunner().invoke(main, "--help").output.split())
    own = " ".join(CliRunner().invoke(command, "--help").output.split())

    assert command.name == name
    assert f" {name} {summary}" in listed
    assert own.count(summary) == 1


def test_an_unknown_command_is_a_usage_error():
    assert "No such command 'enrichh'" in run("enrichh", status=2).stderr


def test_help_imports_no_command():
    command = [sys.executable, "-X", "importtime", "-m", "patentstream", "--help"]

    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "click" in imports
    assert "pydantic" not in imports
    assert "numpy" not in imports
    assert "patentstream.cli.options" not in imports


@pytest.mark.parametrize("name", patentstream.__all__)
def test_each_name_of_the_api_can_be_imported(name):
    assert getattr(patentstream, name).__name__ == name
    assert name in dir(patentstream)
