"""Launches a server, with its workers and services, on the loopback for tests and benchmarks."""

import json
import os
import sys
from functools import cached_property

import httpx
import sqlalchemy as sql

from polyloc.jobs.progress import UNFINISHED_STATES
from polyloc.jobs.settings import ServiceSettings
from polyloc.jobs.storage.database import Database
from polyloc.settings import Settings
from tests.support.services import ManagedProcess, PostgresServer, RedisServer, find_free_port
from tests.support.waiting import wait_until

POLYLOC_COMMAND = [sys.executable, "-m", "polyloc"]

_REQUEST_TIMEOUT_SECONDS = 120


class Deployment:
    """A context manager that runs `polyloc serve`, with its data and logs in `directory`.

    `worker_arguments` has one argument list per `polyloc worker`, and adds Redis and PostgreSQL;
    None selects SQLite and the embedded worker. `settings` are fields of `ServiceSettings`.
    Each process has its own home, which links to the prepared encoder if `share_encoder` is true.
    """

    def __init__(
        self,
        directory,
        worker_arguments=None,
        environment=(),
        *,
        fsync=True,
        **settings,
    ):
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory
        self.redis = self.postgresql = None
        if worker_arguments is not None:
            self.redis, self.postgresql = RedisServer(directory), PostgresServer(directory, fsync)
            settings |= {"broker_url": self.redis.url, "database_url": self.postgresql.url}
        self.settings = {"home": directory / "server", **settings}
        self._environment = dict(environment)
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.server = self.create_process("server", ["serve", "--port", port], "polyloc is ready")
        self.workers = [
            self.create_process(f"worker-{index}", ["worker", *arguments], "worker is ready")
            for index, arguments in enumerate(worker_arguments or ())
        ]
        client_options = {"timeout": _REQUEST_TIMEOUT_SECONDS, "trust_env": False}
        self.client = httpx.Client(base_url=f"{self.url}/api/v1", **client_options)
        self.page_client = httpx.Client(base_url=self.url, **client_options)

    def __enter__(self):
        try:
            for service in filter(None, (self.redis, self.postgresql)):
                service.start().wait_until_ready()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self.page_client.close()
        self.kill()
        if self.postgresql:
            self.redis.kill()
            self.postgresql.close()

    @cached_property
    def database(self):
        return Database(ServiceSettings(**self.settings))

    def start(self):
        """Start the server and the workers, and wait until they are ready."""
        for process in self.server, *self.workers:
            process.start()
        for process in self.server, *self.workers:
            process.wait_until_ready()

    def kill(self):
        """Kill the server and the workers. Redis and PostgreSQL keep running."""
        for process in self.server, *self.workers:
            process.kill()

    def build_environment(self, **setting_overrides):
        settings = self.settings | setting_overrides
        variables = {f"POLYLOC_{name.upper()}": str(value) for name, value in settings.items()}
        return os.environ | self._environment | variables

    def submit_job(self, fasta, **fields):
        """Submit a job and return its id."""
        response = self.client.post("/jobs", json={"fasta": fasta, **fields})
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def get_status(self, job_id):
        return self.client.get(f"/jobs/{job_id}").raise_for_status().json()

    def wait_for_job(self, job_id, timeout=120):
        """Wait until the job is done, failed or cancelled, and return its status."""

        def get_final_status():
            status = self.get_status(job_id)
            return None if status["state"] in UNFINISHED_STATES else status

        return wait_until(get_final_status, timeout, "the job to end")

    def run_job(self, fasta, **fields):
        """Submit a job, assert that it succeeds, and return its status."""
        status = self.wait_for_job(self.submit_job(fasta, **fields))
        assert status["state"] == "done", status["error"]
        return status

    def download_table(self, job_id, **query):
        response = self.client.get(f"/jobs/{job_id}/results.tsv", params=query)
        return response.raise_for_status().content

    def download_predictions(self, job_id):
        response = self.client.get(f"/jobs/{job_id}/results.json")
        return response.raise_for_status().json()["predictions"]

    def get_readiness(self):
        response = self.page_client.get("/readyz")
        return response.status_code, response.text.strip()

    def count_rows(self, table, **filters):
        statement = sql.select(sql.func.count()).select_from(table).filter_by(**filters)
        with self.database.read() as connection:
            return connection.scalar(statement)

    def read_logs(self):
        return "".join(process.log_path.read_text() for process in (self.server, *self.workers))

    def read_log_events(self):
        return [json.loads(line) for line in self.read_logs().splitlines() if line.startswith("{")]

    def create_process(self, name, arguments, ready_text):
        """Return an unstarted polyloc process with this deployment's settings."""
        home = self.directory / name
        home.mkdir()
        encoder_cache = Settings().home / "encoders"
        encoder_cache.mkdir(parents=True, exist_ok=True)
        (home / "encoders").symlink_to(encoder_cache)
        return ManagedProcess(
            [*POLYLOC_COMMAND, *arguments],
            self.directory / f"{name}.log",
            ready_text,
            env=self.build_environment(home=home),
        )
