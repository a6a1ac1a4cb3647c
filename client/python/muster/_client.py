"""Jobs on a cluster."""

import json
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from muster import _core
from muster._arguments import (
    ColumnKey,
    ColumnKeys,
    Params,
    StrPath,
    as_paths,
    make_source,
    spell_params,
)
from muster._model import Model


@dataclass(frozen=True)
class JobStatus:
    """A job at one moment.

    Attributes:
        round: The rounds finished; in the end, those that the model keeps.
        metrics: From the last round that was evaluated.
        recoveries: How often the job has gone on after the loss of a worker.
        waiting_for: Why it has not started, or is not going on.
        error: Why it failed or was cancelled.
    """

    id: str
    state: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    round: int
    metrics: dict[str, float]
    workers: int
    recoveries: int
    waiting_for: str | None
    error: str | None


def _job_status(fields: dict[str, Any]) -> JobStatus:
    known: dict[str, Any] = {name: fields.get(name) for name in JobStatus.__annotations__}
    # JSON has no NaN.
    known["metrics"] = {k: float("nan") if v is None else v for k, v in fields["metrics"].items()}
    return JobStatus(**known)


class Job:
    """A job on a cluster. It goes on whatever becomes of this object or this process."""

    def __init__(self, connection: _core.Client, job_id: str) -> None:
        self._connection = connection
        self.id = job_id

    def status(self) -> JobStatus:
        """The job as it is now."""
        return self._watch(lambda status: False, None)

    def wait(
        self, timeout: float | None = None, on_change: Callable[[JobStatus], object] | None = None
    ) -> JobStatus:
        """Waits for the job to end, well or badly, and through any restart of the coordinator.

        Args:
            timeout: Seconds until TimeoutError. Neither that nor Ctrl-C cancels the job.
            on_change: Called with the present status, and again as that changes.
        """

        def report(status: JobStatus) -> bool:
            if on_change is not None:
                on_change(status)
            return True

        return self._watch(report, timeout)

    def result(
        self, timeout: float | None = None, on_change: Callable[[JobStatus], object] | None = None
    ) -> Model:
        """Waits as `wait` does, and fetches the model.

        Raises:
            muster.Error: The job failed (its `code` is ABORTED) or was cancelled (CANCELLED).
        """
        status = self.wait(timeout, on_change)
        if status.state != "succeeded":
            error = _core.Error(f"job {self.id}: {status.error}")
            error.code = "CANCELLED" if status.state == "cancelled" else "ABORTED"
            raise error
        model = Model(_core.Model.parse(self._connection.fetch_model(self.id)))
        model.metrics = status.metrics
        return model

    def cancel(self) -> None:
        """Ends the job, unless it has ended."""
        self._connection.cancel(self.id)

    def _watch(self, wants_more: Callable[[JobStatus], bool], timeout: float | None) -> JobStatus:
        latest: list[JobStatus] = []

        def on_change(text: str) -> bool:
            latest[:] = map(_job_status, json.loads(text))
            return wants_more(latest[0])

        self._connection.watch(self.id, on_change, timeout)
        return latest[0]

    def __repr__(self) -> str:
        return f"<muster.Job {self.id}>"


class Client:
    """A connection to a coordinator. Safe to use from several threads at once.

    An argument that is left out comes from the variable that the command reads: MUSTER_COORDINATOR
    (by default 127.0.0.1:7420), MUSTER_TOKEN_FILE, MUSTER_TLS_CA, MUSTER_TLS_CERT, MUSTER_TLS_KEY
    and MUSTER_INSECURE.

    Raises:
        muster.Error: No coordinator answers within a few seconds.
    """

    def __init__(
        self,
        coordinator: str | None = None,
        *,
        token_file: StrPath | None = None,
        tls_ca: StrPath | None = None,
        tls_cert: StrPath | None = None,
        tls_key: StrPath | None = None,
        insecure: bool | None = None,
    ) -> None:
        def setting(given: StrPath | None, variable: str) -> str:
            return os.environ.get(variable, "") if given is None else os.fspath(given)

        if insecure is None:
            insecure = setting(None, "MUSTER_INSECURE").lower() in ("1", "true", "yes")
        address = setting(coordinator, "MUSTER_COORDINATOR")
        if address == os.environ.get("MUSTER_PRIVATE_COORDINATOR"):
            raise ValueError(
                f"{address} is the private coordinator of `muster run`, which has no workers:"
                " give the launcher a cluster's --coordinator, or use muster.train"
            )
        self._connection = _core.Client.connect(
            address,
            setting(token_file, "MUSTER_TOKEN_FILE"),
            setting(tls_ca, "MUSTER_TLS_CA"),
            setting(tls_cert, "MUSTER_TLS_CERT"),
            setting(tls_key, "MUSTER_TLS_KEY"),
            insecure,
        )

    def submit(
        self,
        params: Params,
        data: StrPath | list[StrPath],
        label: ColumnKey,
        *,
        weight: ColumnKey | None = None,
        query: ColumnKey | None = None,
        categorical: ColumnKeys = None,
        ignore: ColumnKeys = None,
        valid: StrPath | list[StrPath] | None = None,
        init_model: StrPath | None = None,
        workers: int = 0,
        min_workers: int = 1,
        mesh: str | None = None,
        job_id: str = "",
    ) -> Job:
        """Queues a training job on files that every worker can read, and returns at once.

        The arguments up to `init_model` are those of `muster.train`. Without a "device", the job
        takes GPUs if enough are connected.

        Args:
            workers: 0 for every connected worker of the device's kind.
            min_workers: The fewest to go on with after a loss.
            mesh: Row blocks by feature blocks, such as "2x4".
            job_id: Submitting the same job again under one id gives the first, with a warning if
                that has ended.
        """
        source = make_source(
            {"label": label, "weight": weight, "query": query}, ignore, categorical
        )
        source.train = _shared_paths(data)
        source.valid = _shared_paths(valid) if valid else []
        base = "" if init_model is None else _shared_paths(init_model)[0]
        job_id, ended = self._connection.submit(
            spell_params(params), source, base, job_id, workers, min_workers, mesh
        )
        if ended:
            warnings.warn(
                f"job {job_id} ended earlier, and this is its outcome then: to train on the files "
                "as they are now, give another job_id",
                stacklevel=2,
            )
        return self.job(job_id)

    def job(self, job_id: str) -> Job:
        """A job that was submitted earlier, by anyone."""
        return Job(self._connection, job_id)

    def jobs(self) -> list[JobStatus]:
        """The jobs that the coordinator remembers."""
        return [_job_status(fields) for fields in self.status()["jobs"]]

    def status(self) -> dict[str, Any]:
        """The cluster's workers, worlds and jobs, as `muster status --json` gives them."""
        status: dict[str, Any] = json.loads(self._connection.status())
        return status


def _shared_paths(data: object) -> list[str]:
    if paths := as_paths(data):
        return paths
    raise TypeError(f"a job reads files that its workers can see, not a {type(data).__name__}")
