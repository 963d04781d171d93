"""Makes a failing case as small as it can be while it fails in the same way."""

import faulthandler
import os
import re
import signal
import traceback
from dataclasses import replace

_SECONDS_UNTIL_HUNG = 300
# Most compiles take a hundredth of this.
_SECONDS_FOR_A_COMPILE = 5


def failure_of(action):
    """Runs it in a forked process, so it may crash. Gives what went wrong, or None."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            faulthandler.disable()
            signal.alarm(_SECONDS_UNTIL_HUNG)
            action()
        except BaseException as error:
            text = f"{type(error).__name__}: {error}\n{traceback.format_exc()}"
            os.write(writer, text.encode()[:8000])
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, errors="replace") as pipe:
        text = pipe.read()
    status = os.waitpid(child, 0)[1]
    return signal.Signals(os.WTERMSIG(status)).name if os.WIFSIGNALED(status) else text or None


def _kind(failure):
    """Any two mismatches are alike, and other errors if they start with the same words."""
    words = re.findall("[A-Za-z]+", failure or "")
    return words[:1] if words[:1] == ["AssertionError"] else words[:4]


def _smaller(case):
    values = case.values()
    computed = [value for value in values if value not in case.fed()]
    if len(case.bindings) > 1:
        yield from (replace(case, bindings=(i,)) for i in case.bindings)
    yield from (replace(case, outputs=(x,)) for x in computed if (x,) != case.outputs)
    for i in range(len(case.outputs) if len(case.outputs) > 2 else 0):
        yield replace(case, outputs=case.outputs[:i] + case.outputs[i + 1 :])
    yield from (replace(case, cut=case.cut | {x}) for x in computed[::-1] if x not in case.outputs)
    for i in range(len(case.passes) if len(case.passes) > 1 else 0):
        yield replace(case, passes=case.passes[:i] + case.passes[i + 1 :])
    plain = {"passes": (), "threads": 1, "cpu_features": "", "guard": "", "is_saved": False}
    yield from (replace(case, **{k: v}) for k, v in plain.items() if getattr(case, k) != v)


def check(case):
    case.check(_SECONDS_FOR_A_COMPILE)


def shrunk(case, fail=lambda case: failure_of(lambda: check(case))):
    """The smallest case that was found, and how it fails."""
    failure = fail(case)
    while failure:
        tries = ((smaller, fail(smaller)) for smaller in _smaller(case))
        found = next((each for each in tries if _kind(each[1]) == _kind(failure)), None)
        if found is None:
            break
        case, failure = found
    return case, failure
