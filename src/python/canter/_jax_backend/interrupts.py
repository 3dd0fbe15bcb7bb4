"""Finds the moment for a Ctrl-C that the plugin has held back, in a loop that donates all the time.

In `params = step(params)`, the program holds valid parameters only between two calls. A loop that goes round is such a
moment, and a trace function is how Python tells of it.
"""

import sys
import traceback
from types import FrameType
from typing import Any

from canter._core import Plugin

_is_waiting = False


def release_at_end_of_round(plugin: Plugin, innermost: FrameType) -> None:
    """Let the press through when one of the program's frames jumps back to or above where it is now."""
    global _is_waiting
    if _is_waiting:
        return
    _is_waiting = True
    tracer = sys.gettrace()
    frames = {
        frame: (frame.f_lasti, frame.f_trace)
        for frame, _ in traceback.walk_stack(innermost)
        if not frame.f_globals.get("__name__", "").startswith("jax.")
    }

    def trace(frame: FrameType, event: str, _: Any) -> None:
        global _is_waiting
        went_round = event == "line" and frame.f_lasti <= frames[frame][0]
        if went_round or not plugin.holds_interrupt():
            _is_waiting = False
            for traced, (_, own_tracer) in frames.items():
                traced.f_trace = own_tracer
            sys.settrace(tracer)
            plugin.release_interrupt()

    for frame in frames:
        frame.f_trace = trace
    # Python calls the frames' trace functions only while there is a global one.
    sys.settrace(lambda *_: None)
