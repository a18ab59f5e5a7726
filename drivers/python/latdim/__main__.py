"""The `latdim` command, which the package includes."""

import functools
import os
import signal
import sys

from . import _core
from ._plugins import export_plugins


def main() -> None:
    """Runs the command line in this process, so that it can call plugins written in Python."""
    # Python ignores SIGPIPE, but a closed pipe should end the command.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Whatever a plugin prints must not mix with the result.
    sys.stdout = sys.stderr
    arguments = [b"latdim", *map(os.fsencode, sys.argv[1:])]
    sys.exit(_core.run_command_line(arguments, functools.partial(export_plugins, ())))


if __name__ == "__main__":
    main()
