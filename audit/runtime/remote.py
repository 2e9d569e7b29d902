"""What travels to a worker and back, and what the worker does with it."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from audit.core.errors import InputError, trace_of
from audit.runtime.memory import REMEDY
from audit.runtime.store import ContentStore, unpack
from audit.runtime.task import TaskFailure, attempt_quietly, one_thread

ATTEMPTS = 3
DIED = TaskFailure(f"Its process died {ATTEMPTS} times. It may have crashed, or run out of memory. {REMEDY}")

# Limits on threads, torch's generator and a cut's hooks belong to a whole process.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Unsendable:
    """The task or its outcome cannot cross between processes."""

    why: str


Reply = bytes | TaskFailure | InputError | Unsendable


@dataclass(frozen=True)
class Order:
    """A packed task. `needs` gives a function that packs each stored object that it refers to."""

    work: bytes
    needs: Mapping[str, Callable[[], bytes]]
    device: str


class Workers(Protocol):
    """`takes_all` is false if a lone task is better run by the caller."""

    takes_all: bool

    def warm_up(self) -> None:
        """Some task is not in the cache."""

    def submit(self, order: Order) -> Future[Reply]: ...

    def close(self) -> None:
        """Stop whatever still runs."""


class Parcel:
    """A stored object on a worker, unpacked once."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self.opened: list[Any] = []

    def __reduce__(self) -> tuple[type["Parcel"], tuple[bytes]]:
        return Parcel, (self.content,)

    def __sizeof__(self) -> int:
        return len(self.content)


def carry_out(work: bytes, parcels: Mapping[str, Parcel], device: str) -> Reply:
    store = ContentStore()

    def find(name: str) -> Any:
        if not parcels[name].opened:
            parcels[name].opened.append(unpack(parcels[name].content, find))
        return parcels[name].opened[0]

    with _ONE_AT_A_TIME:
        try:
            for name in parcels:
                store.put(find(name), name)
            unpacked = unpack(work, find)
        except Exception as error:  # unpickling runs the user's code
            return _refusal(error)
        return reply_of(unpacked, store, one_thread(device))


def reply_of(work: Callable[[], object], store: ContentStore, limits: AbstractContextManager[None]) -> Reply:
    try:
        with limits:
            outcome = attempt_quietly(work)
        if not isinstance(outcome, TaskFailure):
            return store.pack(outcome).content
    except Exception as error:
        return _refusal(error)
    # The user's code may import a module that only their own process can find.
    return Unsendable(outcome.reason) if ModuleNotFoundError.__name__ in outcome.trace else outcome


def _refusal(error: Exception) -> Reply:
    if not isinstance(error, InputError):
        return Unsendable(TaskFailure.of(error).reason)
    plain = InputError(str(error))  # a pickle holds no traceback, and no cause
    plain.add_note(f"In the worker:\n{trace_of(error)}")
    return plain
