"""Turns a failure into a message and an exit code."""

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from audit.core.errors import ExitCode, InputError


@contextmanager
def exit_codes() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from audit.cli.console import complain

        if isinstance(error, InputError):
            complain("Error", str(error))
            sys.exit(ExitCode.BAD_INPUT)
        if os.environ.get("AUDIT_TRACEBACK"):
            traceback.print_exc()
        complain("The audit broke", f"{type(error).__name__}: {error}\nSet AUDIT_TRACEBACK=1 to see where.")
        sys.exit(ExitCode.BROKEN)
