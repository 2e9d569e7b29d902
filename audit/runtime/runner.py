"""Takes each task from the cache, or has it computed and then caches it."""

import hashlib
import os
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from audit.core.errors import InputError, show_traceback
from audit.runtime.cache import Cache
from audit.runtime.code import environment
from audit.runtime.forks import Forks
from audit.runtime.graph import Graph, Node
from audit.runtime.reads import WithReads, noting_reads
from audit.runtime.remote import Order, Reply, Unsendable, Workers, reply_of
from audit.runtime.store import ContentStore, unpack
from audit.runtime.task import (
    StepFailure,
    Task,
    TaskFailure,
    as_configured_here,
    attempt,
    one_thread,
    one_thread_as_loaded,
)

T = TypeVar("T")

Progress = Callable[[str, int, int], None]
"""Told what is starting, how many tasks are done, and about how many there are."""


class Runner(Graph):
    """A graph whose nodes can be tasks. Each starts as soon as a coroutine asks for it.

    Every outcome is stored under a hash of its content. So what depends on a model with secret noise is
    keyed on that model's weights, and never meets the figures of another. `unsent` is told why a task could
    not go to a cluster. There are `forks` or `workers`, or neither. With `notes_reads`, an outcome is reused
    only while the files that were read for it stay the same.
    """

    def __init__(
        self,
        cache: Cache | None,
        workers: Workers | None,
        device: str,
        progress: Progress,
        unsent: Callable[[str], None],
        *,
        forks: Forks | None = None,
        notes_reads: bool = False,
    ) -> None:
        super().__init__(self._work_on)
        self.cache, self.workers, self.device, self.store = cache, workers, device, ContentStore()
        self.expected = self.computed = self.reused = 0
        self._progress, self._unsent = progress, unsent
        self._forks, self._audit = forks, os.urandom(16).hex() if notes_reads else None
        self._nodes: dict[str, Node[Any]] = {}
        self._digests: dict[str, str] = {}  # of the outcomes that depend on their key alone
        self._needs: dict[str, frozenset[str]] = {}
        # By key: the tasks that have not started, those that cannot leave this process, and those that have.
        self._queued: dict[str, Task[Any]] = {}
        self._local: dict[str, Task[Any]] = {}
        self._running: dict[Future[Reply], tuple[str, Task[Any]]] = {}
        self._forked: dict[str, Task[Any]] = {}

    @property
    def local_device(self) -> str:
        """A cluster's GPUs are not this machine's."""
        return "cpu" if self.workers and self.workers.takes_all else self.device

    def task(self, task: Task[T]) -> Node[T | TaskFailure]:
        """Equal tasks are one node."""
        task = as_configured_here(task)
        key = self.store.hash((environment(), self.device, task.work, task.reads))
        if key not in self._nodes:
            self._nodes[key] = Node()
            if self.cache and (content := self.cache.read(key)):
                with suppress(Exception):  # unpickling runs the user's code
                    outcome = unpack(content, self.store.__getitem__)
                    if not (isinstance(outcome, WithReads) and outcome.is_stale):
                        self._accept(key, outcome, content)
                        self.reused += 1
            if not self._nodes[key].outcome:
                if self._audit and not task.is_all_ours:
                    task = replace(task, work=partial(noting_reads, self._audit, task.work))
                self._queued[key] = task
        return self._nodes[key]

    def remember(self, key: str, summary: object) -> None:
        """Cache what was made of all the tasks so far."""
        if self.cache and self._digests.keys() == self._nodes.keys():
            self.cache.write(key, pickle.dumps((self._digests, summary)))

    def recall(self, key: str) -> Any:
        """What was remembered, or None. Its tasks count as reused."""
        if self.cache and (content := self.cache.read(key)):
            digests, summary = pickle.loads(content)
            if all(self.cache.holds(task, digest) for task, digest in digests.items()):
                self.reused += len(digests)
                return summary
        return None

    def _work_on(self) -> None:
        """Send off what is queued, and finish one task. A lone one is quicker here than on a local worker."""
        if self.workers and self._queued:
            self.workers.warm_up()
            if len(self._queued) > 1 or self._running or self.workers.takes_all:
                self._send(self.workers)
        # While a fork works with torch, this process can load scikit-learn.
        overlaps = len(self._queued) > 1 or any(task.is_torch_only for task in self._queued.values())
        if self._forks and (overlaps or self._forked) and not self._local:
            self._fork(self._forks)
        elif waiting := self._local or self._queued:
            task = waiting.pop(key := next(iter(waiting)))
            self._announce(task)
            with one_thread(self.local_device):
                outcome = attempt(task.work)
            content = None
            with suppress(Exception):  # what cannot be pickled is used, and not cached
                content = None if isinstance(outcome, TaskFailure) else self.store.pack(outcome).content
            self._finish(key, outcome, content)
        else:
            self._announce(next(iter(self._running.values()))[1])
            future = next(iter(wait(self._running, return_when=FIRST_COMPLETED).done))
            self._receive(*self._running.pop(future), future.result())

    def _fork(self, forks: Forks) -> None:
        while self._queued and forks.has_room:
            key = min(self._queued, key=lambda own: self._queued[own].rank)
            task = self._forked[key] = self._queued.pop(key)
            self._announce(task)
            work = partial(reply_of, task.work, self.store, one_thread_as_loaded())
            forks.start(key, work, is_torch_only=task.is_torch_only)
        key, reply = forks.finished()
        self._receive(key, self._forked.pop(key), reply)

    def _announce(self, task: Task[Any]) -> None:
        self._progress(task.title, self.computed + self.reused, max(self.expected, len(self._nodes)))

    def _send(self, workers: Workers) -> None:
        for key, task in sorted(self._queued.items(), key=lambda item: item[1].rank):
            if isinstance(order := attempt(partial(self._order, task)), TaskFailure):
                self._keep_here(key, task, order.reason)
            else:
                self._running[workers.submit(order)] = key, task
        self._queued.clear()

    def _receive(self, key: str, task: Task[Any], reply: Reply) -> None:
        if isinstance(reply, InputError):
            raise reply
        if isinstance(reply, Unsendable):
            self._keep_here(key, task, reply.why)
        elif isinstance(reply, TaskFailure):
            show_traceback(reply.trace)
            self._finish(key, reply, None)
        elif isinstance(outcome := attempt(partial(unpack, reply, self.store.__getitem__)), TaskFailure):
            self._keep_here(key, task, outcome.reason)
        else:
            self._finish(key, outcome, reply)

    def _keep_here(self, key: str, task: Task[Any], reason: str) -> None:
        self._local[key] = task
        if self.workers and self.workers.takes_all:
            self._unsent(reason)

    def _order(self, task: Task[T]) -> Order:
        packed = self.store.pack(task.work, for_worker=True)
        needs = {name: partial(self._parcel, name) for name in self._with_their_needs(packed.needs)}
        return Order(packed.content, needs, self.device)

    def _with_their_needs(self, names: frozenset[str]) -> Iterator[str]:
        for name in names:
            if name not in self._needs:
                self._parcel(name)
            yield name
            yield from self._with_their_needs(self._needs[name])

    def _parcel(self, name: str) -> bytes:
        """Packed anew for each worker, as to keep it would double the memory that the rows take."""
        packed = self.store.pack(self.store[name], whole=True, for_worker=True)
        self._needs[name] = packed.needs
        return packed.content

    def _finish(self, key: str, outcome: object, content: bytes | None) -> None:
        """A failure is never cached: the next run tries again."""
        if self.cache and content and not isinstance(outcome, StepFailure):
            self.cache.write(key, content)
        if isinstance(outcome, StepFailure):
            show_traceback(outcome.trace)
        self.computed += 1
        self._accept(key, outcome, content)

    def _accept(self, key: str, outcome: object, content: bytes | None) -> None:
        name = hashlib.sha256(content).hexdigest() if content else os.urandom(16).hex()
        if isinstance(outcome, WithReads):
            outcome = outcome.outcome
        elif content and not isinstance(outcome, StepFailure):
            self._digests[key] = name
        self.settle(self._nodes[key], self.store.put(outcome, name))
