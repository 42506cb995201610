"""The `stiffstep` command, which here can also run the `module` that an experiment names."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line of this process, and returns its exit status."""
    # As in the Rust command, Ctrl-C ends the process. Results are written so that this harms none.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main([sys.executable, "-m", "stiffstep"], sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
