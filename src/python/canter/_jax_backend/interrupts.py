"""Finds the moment for a Ctrl-C that the plugin has held back, in a loop that donates all the time.

In `params = step(params)`, the program holds valid parameters only between two calls. When the loop around the call
goes round is such a moment, and a trace function is how Python tells of it.
"""

import sys
import traceback
from types import CodeType, FrameType
from typing import Any

from canter._core import Plugin

# For the id and the code of each frame, its instruction at the time of the last donating call.
Positions = dict[tuple[int, CodeType], int]


def _trace_nothing(*_: Any) -> None:
    """Python calls the frames' trace functions only while there is a global one."""


def release_at_end_of_round(
    plugin: Plugin, innermost: FrameType, positions: Positions
) -> None:
    """Let the press through when one of the program's frames jumps back to or above the call."""
    tracer = sys.gettrace()
    frames = {
        frame: (positions[id(frame), frame.f_code], frame.f_trace)
        for frame, _ in traceback.walk_stack(innermost)
        if (id(frame), frame.f_code) in positions
        and not frame.f_globals.get("__name__", "").startswith("jax.")
    }
    if tracer is _trace_nothing or not frames:
        return

    def trace(frame: FrameType, event: str, _: Any) -> None:
        went_round = event == "line" and frame.f_lasti <= frames[frame][0]
        if went_round or not plugin.holds_interrupt():
            for traced, (_, own_tracer) in frames.items():
                traced.f_trace = own_tracer
            sys.settrace(tracer)
            plugin.release_interrupt()

    for frame in frames:
        frame.f_trace = trace
    sys.settrace(_trace_nothing)
