"""Calls to many shards at once, which end in every answer or in an error."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import ray
from ray.exceptions import RayError, RayTaskError

from ..errors import Error, InvalidInputError
from ._cluster import connect
from ._layout import Layout, shard_folder
from ._shard import Shard
from ._tickets import ticket_in

Calls: TypeAlias = Mapping[int, tuple[Any, ...]]
"""The arguments for each shard that is called."""

_READS_AT_ONCE = 4
_RETRIES = 3
_CAUSES_SHOWN = 3


class ShardError(Error):
    """Some shards failed or did not answer. `failures` maps their numbers to the causes."""

    def __init__(self, message: str, failures: dict[int, Exception]) -> None:
        super().__init__(message, failures)
        self.failures = failures

    def __str__(self) -> str:
        return str(self.args[0])


class Actors:
    def __init__(self, layout: Layout, threads: int | None, timeout: float) -> None:
        connect()
        self.timeout, self._folder = timeout, layout.path
        threads = threads or max(1, math.ceil(ray.cluster_resources().get("CPU", 1) / layout.shards))
        # With no `num_cpus`, Ray places an actor only on a node that has a CPU, and then reserves none for it. So they
        # stay off a head node without CPUs, any number fit, and a Dataset's tasks can still run beside them.
        actor = ray.remote(
            scheduling_strategy="SPREAD",
            max_restarts=-1,
            max_task_retries=_RETRIES,
            max_concurrency=_READS_AT_ONCE,
            concurrency_groups={"write": 1, "ping": 1},
        )(Shard)
        self.handles = [actor.remote(shard_folder(layout.path, shard), threads) for shard in range(layout.shards)]

    def to_all(self, *arguments: object) -> Calls:
        self._require_open()
        return dict.fromkeys(range(len(self.handles)), arguments)

    def read(self, method: str, calls: Calls) -> list[Any]:
        """Waits for `timeout` at most."""
        answers, failures = self._collect(self._send(method, calls), self.timeout)
        for cause in failures.values():
            if isinstance(cause, InvalidInputError):
                raise cause
        self._raise_any(failures, "the read", "No partial answer is given.")
        return answers

    def write(self, method: str, calls: Calls) -> list[Any]:
        """However it ends, no part of it can land after a write that starts later."""
        with ticket_in(self._folder) as ticket:
            return self._write(method, calls, ticket)

    def _write(self, method: str, calls: Calls, ticket: Path) -> list[Any]:
        """A write may take hours, so this waits for each shard as long as it answers a ping within `timeout`."""
        calls = {shard: (ticket, *arguments) for shard, arguments in calls.items()}
        sent = self._send(method, calls, concurrency_group="write")
        failures: dict[int, Exception] = {}
        while busy := self._unfinished(sent, self.timeout):
            pings = self._send("ping", dict.fromkeys(busy, ()), concurrency_group="ping")
            for shard, cause in self._collect(pings, self.timeout)[1].items():
                failures[shard] = cause
                ray.cancel(sent.pop(shard))
        answers, refusals = self._collect(sent, self.timeout)
        advice = "Each of those has all of its part or none, and the others have theirs. It is safe to repeat the call."
        self._raise_any(failures | refusals, method, advice)
        return answers

    def stop(self) -> None:
        handles, self.handles = self.handles, []
        if ray.is_initialized():
            for handle in handles:
                ray.kill(handle)

    def _require_open(self) -> None:
        if not self.handles:
            raise InvalidInputError("this sharded index is closed")

    def _send(self, method: str, calls: Calls, **options: str) -> dict[int, Any]:
        self._require_open()
        return {
            shard: getattr(self.handles[shard], method).options(**options).remote(*arguments)
            for shard, arguments in calls.items()
        }

    @staticmethod
    def _unfinished(sent: dict[int, Any], timeout: float) -> list[int]:
        late = set(ray.wait(list(sent.values()), num_returns=len(sent), timeout=timeout)[1]) if sent else set()
        return [shard for shard, reference in sent.items() if reference in late]

    def _collect(self, sent: dict[int, Any], timeout: float) -> tuple[list[Any], dict[int, Exception]]:
        answers = []
        failures: dict[int, Exception] = {}
        late = self._unfinished(sent, timeout)
        for shard, reference in sent.items():
            if shard in late:
                ray.cancel(reference)
                failures[shard] = TimeoutError(f"no answer within the timeout of {timeout:g} seconds")
                continue
            try:
                answers.append(ray.get(reference, timeout=timeout))
            except RayError as error:
                failures[shard] = error.cause if isinstance(error, RayTaskError) else error
        return answers, failures

    def _raise_any(self, failures: dict[int, Exception], what: str, advice: str) -> None:
        if failures:
            shards = sorted(failures)
            causes = "".join(f"\n  shard {shard}: {failures[shard]}" for shard in shards[:_CAUSES_SHOWN])
            message = f"{what} failed on shards {shards} of {len(self.handles)}. {advice}{causes}"
            raise ShardError(message, failures) from failures[shards[0]]
