"""The libraries are a million objects that stay to the end. To walk them takes 2 s of a short audit."""

import atexit
import gc
import sys

LAUNCHERS = ("__main__", "__mp_main__")  # here they are our own command


def collect_less() -> None:
    gc.set_threshold(5000)
    atexit.unregister(_skip_last_collection)
    atexit.register(_skip_last_collection)


def _skip_last_collection() -> None:
    """Unless a user's code or another package's plugin is loaded, whose open files it would flush."""
    from audit.core.registry import others_modules
    from audit.runtime.code import is_users

    tops = [name for name in list(sys.modules) if "." not in name and name not in LAUNCHERS]
    if not any(map(is_users, tops)) and sys.modules.keys().isdisjoint(others_modules()):
        gc.freeze()
