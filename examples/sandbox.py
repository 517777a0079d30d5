"""A handler for `allot agent` that runs the payload's command in a bubblewrap sandbox.

The command sees the system's programs, read-only, and an empty /tmp. It has no network,
no other process in sight, and of the agent's environment only ALLOT_CONTAINER_*.
"""

import json
import os
import signal
import subprocess
import sys

SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"]
PATH = "/usr/local/bin:/usr/bin:/bin"


def sandboxed(command: list[str], wanted: dict[str, str]) -> list[str]:
    """Return the bwrap command line. A payload's variables are set only inside, where LD_PRELOAD can do no harm."""
    words = ["bwrap", "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--clearenv"]
    for path in SYSTEM:
        words += ["--ro-bind-try", path, path]
    # Under an agent that is root, a writable /proc would reach the kernel's settings.
    words += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp"]
    variables = {name: value for name, value in wanted.items() if not name.startswith("ALLOT_CONTAINER_")}
    for name, value in ({"PATH": PATH, "HOME": "/tmp"} | variables | own_variables()).items():
        words += ["--setenv", name, value]
    return [*words, "--", *command]


def own_variables() -> dict[str, str]:
    """Return those that describe the container."""
    return {name: value for name, value in os.environ.items() if name.startswith("ALLOT_CONTAINER_")}


def ignore_stop() -> None:
    """Keep bwrap from ending the sandbox at a SIGTERM, which would cost the command its grace."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)


def main() -> int:
    """Run the command of the decision on standard input, and return its exit status."""
    match json.load(sys.stdin.buffer):
        case {"payload": {"command": [_, *_] as command} as payload}:
            ignore_stop()
            words = sandboxed(["/usr/bin/env", "--default-signal=TERM", "--", *command], payload.get("env", {}))
            # The command can read the environment that bwrap was started with.
            bare = {"PATH": os.environ.get("PATH", PATH)}
            return subprocess.run(words, stdin=subprocess.DEVNULL, env=bare, check=False).returncode
        case _:
            sys.exit('the payload must be like {"command": ["echo", "hello"]}')


if __name__ == "__main__":
    sys.exit(main())
