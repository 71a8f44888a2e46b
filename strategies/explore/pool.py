"""Worker processes, shared out so that a slow request never holds up a newer one.

Each kind of request from each page has a lane, in which only the newest counts. A newer request
cancels the older, whose worker unwinds and stays warm; one that does not is ended. The newer
request does not wait for that: a spare worker is always kept ready for it.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar, cast

from strategies.errors import InputError

MOST_WORKERS = 6
_MOST_LANES = 1000
_HANDOVER_S = 0.05
"""How long a request leaves the spare alone, since a worker of its kind may soon be free."""
_GRACE_S = 2.0
"""How long a cancelled call may go on before its process is ended."""
_DIED = "The calculation's process ended, perhaps for lack of memory; try a smaller scenario."

Answer = TypeVar("Answer")


class SupersededError(Exception):
    """A newer request has taken this one's lane."""


@dataclass(eq=False)
class _Job:
    lane: str
    serial: int
    cancelled: bool = False
    done: bool = False
    reply: Any = None

    @property
    def kind(self) -> str:
        return self.lane.partition(" ")[0]


class _Worker:
    def __init__(self, kind: str) -> None:
        # In a group of its own, a worker does not get the terminal's Ctrl-C.
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "strategies.explore.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self.job: _Job | None = None
        self.kind = kind
        self.has_answered = False
        self.ending = False

    def send(self, call: Callable[[], Any] | None) -> None:
        """Start a call, or cancel the present one."""
        assert self.process.stdin
        with suppress(
            OSError, ValueError
        ):  # It has died, which the reader of its replies will find.
            pickle.dump(call and pickle.dumps(call), self.process.stdin)
            self.process.stdin.flush()

    def end(self) -> None:
        """Close its input, at which it tidies up and ends; kill it if it does not."""
        assert self.process.stdin
        with suppress(OSError, subprocess.TimeoutExpired):
            self.process.stdin.close()
            self.process.wait(_GRACE_S)
        self.process.kill()
        self.process.wait()


class Pool:
    """Runs calls that can be pickled. A spare worker first runs `warm_up`.

    The first word of a lane's name is its kind. Lanes of one kind tend to get the same worker.
    """

    def __init__(self, warm_up: Callable[[], Any]) -> None:
        self._warm_up = warm_up
        self._workers: list[_Worker] = []
        self._newest: dict[str, _Job] = {}
        self._changed = threading.Condition()
        self._closed = False

    def prepare(self, kind: str, warm_up: Callable[[], Any]) -> None:
        """Start a worker for a kind of request, before the first one comes."""
        with self._changed:
            self._add_worker(kind, warm_up)

    def run(self, lane: str, serial: int, call: Callable[[], Answer]) -> Answer:
        """The call's result. Raises `SupersededError` once the lane has seen a higher `serial`."""
        job = _Job(lane, serial)
        with self._changed:
            self._take_lane(job)
            if worker := self._wait_for_worker(job):
                worker.job, worker.kind = job, job.kind
                worker.send(call)
                self._keep_a_spare()
            self._changed.wait_for(lambda: job.done or job.cancelled)
        reply, job.reply = job.reply, None
        if job.cancelled:
            raise SupersededError
        if isinstance(reply, InputError):
            raise reply
        return cast(Answer, reply)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            workers = list(self._workers)
            for job in self._newest.values():
                job.cancelled = True
            self._changed.notify_all()
        for worker in workers:
            worker.end()

    def _take_lane(self, job: _Job) -> None:
        older = self._newest.get(job.lane)
        if self._closed or (older and older.serial > job.serial):
            raise SupersededError
        if len(self._newest) > _MOST_LANES:
            self._newest = {lane: j for lane, j in self._newest.items() if not j.done}
        self._newest[job.lane] = job
        if older and not older.done:
            older.cancelled = True
            self._changed.notify_all()
            for worker in (each for each in self._workers if each.job is older):
                worker.send(None)
                timer = threading.Timer(_GRACE_S, self._end_if_on, [worker, older])
                timer.daemon = True
                timer.start()

    def _end_if_on(self, worker: _Worker, job: _Job) -> None:
        with self._changed:
            if worker.job is not job:
                return
            worker.ending = True
        worker.end()

    def _wait_for_worker(self, job: _Job) -> _Worker | None:
        """An idle worker; for choice one that has this kind of request's code loaded."""
        patience = time.monotonic() + _HANDOVER_S
        while not (job.cancelled or job.done):
            own = [worker for worker in self._workers if worker.kind == job.kind]
            will_take_any = not own or time.monotonic() >= patience
            others = sorted(self._workers, key=lambda worker: worker.kind) * will_take_any
            if idle := next((w for w in (*own, *others) if w.job is None), None):
                return idle
            if will_take_any and all(worker.has_answered for worker in own):
                self._keep_a_spare()
            self._changed.wait(_HANDOVER_S)
        return None

    def _keep_a_spare(self) -> None:
        has_spare = any(w.job is None or not w.kind for w in self._workers)
        if not has_spare and len(self._workers) < MOST_WORKERS:
            self._add_worker("", self._warm_up)

    def _add_worker(self, kind: str, warm_up: Callable[[], Any]) -> None:
        worker = _Worker(kind)
        worker.job = _Job("", 0)
        worker.send(warm_up)
        self._workers.append(worker)
        threading.Thread(target=self._read_replies, args=[worker], daemon=True).start()

    def _read_replies(self, worker: _Worker) -> None:
        assert worker.process.stdout
        with suppress(EOFError, OSError, pickle.UnpicklingError), worker.process:
            while True:
                reply = pickle.load(worker.process.stdout)
                with self._changed:
                    self._finish(worker.job, reply)
                    worker.has_answered = True
                    worker.job = worker.job if worker.ending else None
        with self._changed:
            self._workers.remove(worker)
            self._finish(worker.job, InputError(_DIED))
            if not worker.has_answered:  # If workers cannot even start, no request should wait.
                running = [each.job for each in self._workers]
                for job in (j for j in self._newest.values() if not (j.done or j in running)):
                    self._finish(job, InputError(_DIED))
            elif not self._closed:
                self._keep_a_spare()

    def _finish(self, job: _Job | None, reply: Any) -> None:
        if job:
            job.reply, job.done = reply, True
        self._changed.notify_all()
