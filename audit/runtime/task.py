"""One piece of an audit, and the conditions that it runs under wherever it runs."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from textwrap import shorten
from typing import Generic, TypeVar

from audit.core.errors import InputError, show_traceback, trace_of
from audit.runtime import memory
from audit.runtime.device import using

T = TypeVar("T", covariant=True)

LONGEST_MESSAGE = 200
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


@dataclass(frozen=True)
class Task(Generic[T]):
    """`work` holds all that the task depends on, its seed included, and `reads` stands for any files.

    Their hash is the task's key. Of the tasks that are ready, one with the lowest `rank` starts first.
    """

    title: str
    work: Callable[[], T]
    reads: object = None
    rank: int = 0
    is_all_ours: bool = False  # then no file that a user's code reads can matter to it
    is_torch_only: bool = False  # then it need not wait for scikit-learn to load


@dataclass(frozen=True)
class TaskFailure:
    """What a task gives when it raises. `reason` goes into the result, and `trace` never does."""

    reason: str
    trace: str = ""

    @classmethod
    def of(cls, error: BaseException) -> "TaskFailure":
        if sign := memory.sign_of_lack(error):
            return cls(memory.shortage(sign), trace_of(error))
        # The later lines of a message are where libraries quote rows.
        message = str(error).strip().partition("\n")[0]
        if len(message) > LONGEST_MESSAGE:
            message = shorten(message, LONGEST_MESSAGE, placeholder=" …", break_on_hyphens=False).strip()
        return cls(f"{type(error).__name__}: {message}".removesuffix(": "), trace_of(error))


@dataclass(frozen=True)
class StepFailure:
    """What a task returns if it failed and its caller can go on without it. It is never cached."""

    reason: str
    trace: str = ""


def attempt(work: Callable[[], T]) -> T | TaskFailure:
    if isinstance(outcome := attempt_quietly(work), TaskFailure):
        show_traceback(outcome.trace)
    return outcome


def attempt_quietly(work: Callable[[], T]) -> T | TaskFailure:
    """Bad input is no failure of a plugin: it stops the audit."""
    try:
        return work()
    except InputError as error:
        if memory.sign_of_lack(error):  # a user's model was blamed for it
            return TaskFailure.of(error)
        raise
    except (Exception, SystemExit) as error:
        return TaskFailure.of(error)


def as_configured_here(task: Task[T]) -> Task[T]:
    """A user's pipeline can rest on scikit-learn's global settings, which a worker lacks."""
    if task.is_torch_only:
        return task
    import sklearn

    return replace(task, work=partial(_configured, sklearn.get_config(), task.work))


def _configured(settings: dict[str, object], work: Callable[[], T]) -> T:
    import sklearn

    with sklearn.config_context(**settings):
        return work()


@contextmanager
def one_thread(device: str) -> Iterator[None]:
    """The order of a sum depends on the number of threads, and a figure must not depend on `--jobs`."""
    import sklearn  # noqa: F401 (only a library that is loaded can be limited)

    with one_thread_as_loaded(), using(device):
        yield


@contextmanager
def one_thread_as_loaded() -> Iterator[None]:
    """For work whose libraries, torch apart, are loaded already."""
    from joblib import parallel_config
    from threadpoolctl import ThreadpoolController

    # In a fork, to set any number makes OpenBLAS start its threads again, and they spin.
    pools = ThreadpoolController()
    several = [own["filepath"] for own in pools.info() if own["num_threads"] != 1]
    with _one_torch_thread(), pools.select(filepath=several).limit(limits=1), parallel_config("sequential"):
        yield


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    """If torch is not loaded yet, it is told through the environment, so that a task can do without it."""
    with ExitStack() as undo:
        if "torch" in sys.modules:
            undo.callback(_set_torch_threads, sys.modules["torch"].get_num_threads())
            _set_torch_threads(1)
        elif not ONE_THREAD.items() <= os.environ.items():
            undo.callback(_set_torch_threads, _usual_threads())
            for name in ONE_THREAD.keys() - os.environ.keys():
                undo.callback(os.environ.pop, name, None)
            undo.callback(
                os.environ.update, {name: os.environ[name] for name in ONE_THREAD.keys() & os.environ}
            )
            os.environ.update(ONE_THREAD)
        yield


def _usual_threads() -> int:
    from joblib import cpu_count

    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(asked), 1) if asked.isdecimal() else cpu_count(only_physical_cores=True)


def _set_torch_threads(count: int) -> None:
    if "torch" in sys.modules:
        sys.modules["torch"].set_num_threads(count)
