"""The `canter` command of a wheel. It is outside the package, so as not to import NumPy."""

import ctypes
import os
import signal
import sys
from importlib.machinery import EXTENSION_SUFFIXES


def main() -> int:
    # Python's own handler would not run until the command returned.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    stem = os.path.join(os.path.dirname(__file__), "canter", "_core")
    paths = (stem + suffix for suffix in EXTENSION_SUFFIXES)
    core = ctypes.CDLL(next(filter(os.path.exists, paths)))
    words = [os.fsencode(word) for word in sys.argv]
    argv = (ctypes.c_char_p * (len(words) + 1))(*words)
    return core.canter_command(len(words), argv)
