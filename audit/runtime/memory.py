"""How to tell that memory ran out. Libraries say it in many ways, and seldom with a MemoryError."""

import re
import sys
from pathlib import Path

from audit.core.errors import InputError

REMEDY = "Allow it more, lower --jobs, or audit fewer rows or columns (--max-rows, --ignore)."
RESERVE = 150 * 2**20  # with less left, BLAS may fail to get its buffer
_WORDS = re.compile(
    r"(CUDA )?out of memory|(cannot|can't|failed to|unable to) allocate|bad_alloc|not enough memory"
    r"|failed to map segment|cannot map zero-fill|can't start new thread|failed to launch worker thread",
    re.IGNORECASE,
)


def limits() -> dict[str, int]:
    """The bytes that `ulimit -v` and `ulimit -d` allow, by the field of /proc/PID/status that each limits."""
    if sys.platform != "linux":  # no other system enforces them
        return {}
    import resource

    kinds = {"VmSize": resource.RLIMIT_AS, "VmData": resource.RLIMIT_DATA}
    found = {field: resource.getrlimit(kind)[0] for field, kind in kinds.items()}
    return {field: most for field, most in found.items() if most != resource.RLIM_INFINITY}


def usage(pid: int | str = "self") -> dict[str, int]:
    """The bytes that a process holds, on Linux."""
    status = Path(f"/proc/{pid}/status").read_bytes().decode(errors="replace")
    return {field: int(size) * 1024 for field, size in re.findall(r"(Vm\w+):\s+(\d+) kB", status)}


def is_near_limit(used: dict[str, int]) -> bool:
    return any(used.get(field, 0) > most - RESERVE for field, most in limits().items())


def sign_of_lack(error: BaseException) -> str | None:
    """What shows that this error, or one that led to it, came from a lack of memory."""
    waiting, seen = [error], set[int]()
    while waiting:
        seen.add(id(own := waiting.pop()))
        if isinstance(own, MemoryError):
            return "MemoryError"
        if not isinstance(own, InputError) and (words := _WORDS.search(str(own))):
            return f"{type(own).__name__}: {words[0]}"
        if isinstance(own, SystemError) and limits() and is_near_limit(usage()):  # C code that gave no cause
            return "SystemError"
        causes = own.exceptions if isinstance(own, BaseExceptionGroup) else [own.__cause__ or own.__context__]
        waiting += [cause for cause in causes if cause is not None and id(cause) not in seen]
    return None


def shortage(sign: str) -> str:
    """The message for users. `sign` is how the lack showed."""
    allowed = f" under a ulimit of {min(limits().values()) / 1e9:.1f} GB" if limits() else ""
    return f"Memory ran out{allowed} ({sign}). {REMEDY}"
