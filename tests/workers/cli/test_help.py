import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

import patentstream
from patentstream.cli import main


def test_the_commands_are_listed_as_they_would_be_once_imported():
    context = click.Context(main)
    imported = [main.get_command(context, name) for name in main.list_commands(context)]

    def listed(group):
        return CliRunner().invoke(group, "--help").output.partition("Commands:")[2]

    assert listed(main) == listed(click.Group(commands=imported))
    assert "enrich" in listed(main)


def test_help_imports_no_command():
    command = [sys.executable, "-X", "importtime", "-m", "patentstream", "--help"]

    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "click" in imports
    assert "pydantic" not in imports


@pytest.mark.parametrize("name", patentstream.__all__)
def test_each_name_of_the_api_can_be_imported(name):
    assert getattr(patentstream, name).__name__ == name
    assert name in dir(patentstream)
