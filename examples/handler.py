"""A handler for `allot agent` that runs the payload's "command", without a shell.

Whoever may submit a request can then run anything, as the agent's user.
"""

import json
import os
import signal
import sys
from pathlib import Path


def undo_python_startup() -> None:
    """Give the command the signals and the locale that a shell would."""
    # Python ignores these, and so a loop that is piped to `head` would never end.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # In the C locale, Python sets LC_CTYPE. Only Linux keeps what it was before.
    if sys.platform == "linux":
        os.environ.pop("LC_CTYPE", None)
        for variable in Path("/proc/self/environ").read_bytes().split(b"\0"):
            name, _, value = variable.partition(b"=")
            if name == b"LC_CTYPE":
                os.environb[name] = value


match json.load(sys.stdin.buffer):
    case {"payload": {"command": [program, *_] as command}} if all(isinstance(word, str) for word in command):
        undo_python_startup()
        try:
            os.execvp(program.encode(), [word.encode() for word in command])
        except (OSError, ValueError) as error:
            print(f"{program!r}: {getattr(error, 'strerror', error)}", file=sys.stderr)
            sys.exit(127)
    case _:
        sys.exit('the payload must be like {"command": ["echo", "hello"]}')
