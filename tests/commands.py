"""Runs the command: in this process, or as a user does."""

import os
import pty
import subprocess
import sys

from click.testing import CliRunner

from tokmill.cli import main

COMMAND = [sys.executable, "-m", "tokmill"]


def printed(*arguments, stdin=None):
    result = CliRunner().invoke(main, [*map(str, arguments)], input=stdin, catch_exceptions=False)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout_bytes.decode()


def refusal(*arguments, stdin=None):
    """The one line of a command that fails."""
    result = CliRunner().invoke(main, [*map(str, arguments)], input=stdin, catch_exceptions=False)
    assert result.exit_code != 0 and result.stdout == ""
    (line,) = result.stderr.splitlines()
    return line


def on_terminal(*arguments, **environment):
    """What a terminal receives. It must fit in the terminal's buffer."""
    screen, device = pty.openpty()
    environment = {name: value for name, value in os.environ.items() if "COLOR" not in name} | environment
    subprocess.run(
        [*COMMAND, *map(str, arguments)], stdout=device, env=environment | {"TERM": "xterm-256color"}, check=True
    )
    received = os.read(screen, 1 << 16).decode().replace("\r\n", "\n")
    os.close(screen)
    os.close(device)
    return received
