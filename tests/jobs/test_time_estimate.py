from contextlib import closing

import pytest
import sqlalchemy as sql

from polyloc.jobs.execution.runner import StepRunner
from polyloc.jobs.progress import JobState
from polyloc.jobs.status import _estimate_seconds_per_cost
from polyloc.jobs.storage import job_repository
from polyloc.jobs.storage.enums import QueueName
from polyloc.jobs.storage.job_repository import QueuedJob
from polyloc.jobs.storage.tables import jobs
from polyloc.prediction import Options
from tests.support.job_service import create_job_service, make_submission
from tests.support.random_fasta import make_random_fasta


@pytest.mark.parametrize(
    ("completed_cost", "active_seconds", "expected"),
    [
        pytest.param(0, 0, 1, id="no-step-completed"),
        pytest.param(0.1, 3.3, 1.064, id="first-step-includes-model-loading"),
        pytest.param(25, 5, 0.2, id="five-workers"),
        pytest.param(25, 75, 2, id="slow-machine"),
    ],
)
def test_seconds_per_cost_discounts_startup(completed_cost, active_seconds, expected):
    job = QueuedJob(1, JobState.RUNNING, 50, completed_cost, active_seconds, priority=0)
    assert _estimate_seconds_per_cost([job]) == pytest.approx(expected)


def test_active_seconds_exclude_downtime(tmp_path):
    with closing(create_job_service(tmp_path)) as service:
        submission = make_submission(make_random_fasta(1, 60), options=Options("fungus", "fast"))
        job_id = service.submit_job(submission, "client")
        runner = StepRunner(service.settings, "test")
        step = runner.claim_step(QueueName.CPU)
        with service.database.write() as connection:
            connection.execute(
                sql.update(jobs).values(state=JobState.RUNNING, started_at=1, last_progress_at=1)
            )
        runner.run_step(step)
        with service.database.read() as connection:
            assert job_repository.get_job(connection, job_id).active_seconds == 10
