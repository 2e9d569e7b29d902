"""Tasks in copies of this process, which start at once and share its rows and its loaded libraries."""

import ctypes
import gc
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection, Pipe, wait
from typing import NoReturn

from audit.runtime import memory
from audit.runtime.code import is_users
from audit.runtime.remote import ATTEMPTS, DIED, Reply
from audit.runtime.task import ONE_THREAD, one_thread_as_loaded

KNOWN_SAFE = {"audit", "numpy", "pandas", "pyarrow", "pydantic", "scipy", "sklearn", "torch"}
# A copy has none of their threads, and would wait for them for ever.
THREADED = {"catboost", "jax", "lightgbm", "onnxruntime", "tensorflow", "tokenizers", "xgboost"}
NEEDED_BY_MOST = ("sklearn.ensemble", "sklearn.linear_model")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def are_known(libraries: Collection[str]) -> bool:
    return set(libraries) <= KNOWN_SAFE | sys.stdlib_module_names


def can_fork(libraries: Collection[str]) -> bool:
    """`libraries` are those whose objects the tasks hold. Any other thread could hold a lock."""
    threads = [own for own in threading.enumerate() if not type(own).__module__.startswith("rich.")]
    is_known = are_known(libraries) and not THREADED & sys.modules.keys()
    return sys.platform == "linux" and is_known and len(threads) == 1 and not memory.limits()


@dataclass(frozen=True)
class _Fork:
    pid: int
    key: str
    work: Callable[[], Reply]
    attempt: int


class Forks:
    """One process for each task. What one of them had to import is imported here, for the later ones."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._running = jobs, dict[Connection, _Fork]()
        self._wanted: list[str] = [*NEEDED_BY_MOST]
        self._limits = ExitStack()

    @property
    def has_room(self) -> bool:
        return len(self._running) < self._jobs

    def start(
        self, key: str, work: Callable[[], Reply], attempt: int = 1, *, is_torch_only: bool = False
    ) -> None:
        self._load(["torch"] if is_torch_only else self._wanted)
        reading, writing = Pipe(duplex=False)
        parent = os.getpid()
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # about the idle threads of BLAS and Arrow
            pid = os.fork()
        if not pid:
            _serve(work, writing, parent)
        writing.close()
        self._running[reading] = _Fork(pid, key, work, attempt)

    def _load(self, names: list[str]) -> None:
        """Empties the list."""
        for name in names:
            try:
                import_module(name)
            except Exception as error:  # some names are only aliases
                if isinstance(stop := error.__cause__ or error.__context__, KeyboardInterrupt):
                    raise stop from None  # a compiled module reports Ctrl-C as an ImportError
        if names:  # until `close`, so that the forks need not set it
            self._limits.enter_context(one_thread_as_loaded())
        names.clear()

    def finished(self) -> tuple[str, Reply]:
        """Waits for one. A process that dies is started again."""
        self._load(self._wanted)
        while True:
            pipe, reply = wait(list(self._running))[0], None
            assert isinstance(pipe, Connection)
            with suppress(EOFError, OSError):
                reply, imported = pipe.recv()
                self._wanted += imported
            fork = self._end(pipe)
            if reply is not None or fork.attempt == ATTEMPTS:
                return fork.key, DIED if reply is None else reply
            self.start(fork.key, fork.work, fork.attempt + 1)

    def _end(self, pipe: Connection) -> _Fork:
        fork = self._running.pop(pipe)
        pipe.close()
        with suppress(ProcessLookupError, ChildProcessError):  # a program may have its children reaped for it
            os.kill(fork.pid, signal.SIGKILL)
            os.waitpid(fork.pid, 0)
        return fork

    def close(self) -> None:
        for pipe in list(self._running):
            self._end(pipe)
        self._limits.close()


def _keep_freed_pages() -> None:
    """For a short-lived process. glibc would give back a large array's pages, and ask for them again."""
    with suppress(AttributeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**27)


def _serve(work: Callable[[], Reply], pipe: Connection, parent: int) -> NoReturn:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent
        gc.freeze()  # to collect the parent's objects would copy every page that holds one
        with suppress(OSError):  # a new stream, as the progress bar's thread may have held the old one's lock
            sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="replace", closefd=False)
        os.environ.update(ONE_THREAD)
        _keep_freed_pages()
        threading.Thread(target=end_with_parent, daemon=True).start()
        before = set(sys.modules)
        reply = work()
        pipe.send((reply, [name for name in list(sys.modules) if name not in before and not is_users(name)]))
    finally:
        os._exit(0)
