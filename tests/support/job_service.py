"""Runs a `JobService` and its steps in the test's own process."""

from io import BytesIO

from polyloc.export import FORMATS
from polyloc.jobs.execution.runner import StepRunner
from polyloc.jobs.maintenance import restart_jobs
from polyloc.jobs.service import JobService
from polyloc.jobs.settings import ServiceSettings
from polyloc.jobs.storage import job_repository
from polyloc.jobs.storage.enums import QueueName
from polyloc.jobs.storage.schema import run_migrations
from polyloc.jobs.submission import Submission


def create_job_service(directory, elements_toml="", **settings):
    """Return a service on the migrated SQLite database `directory/jobs.db`."""
    elements_file = directory / "elements.toml"
    elements_file.write_text(elements_toml)
    database_url = f"sqlite:///{directory / 'jobs.db'}"
    service = JobService(
        ServiceSettings(database_url=database_url, elements_file=elements_file, **settings)
    )
    run_migrations(service.database)
    return service


def make_submission(fasta, **parameters):
    return Submission(BytesIO(fasta.encode()), **parameters)


def run_cpu_steps(service):
    """Restart the jobs of other models, then run steps until the CPU queue is empty."""
    with service.database.read() as connection:
        model_ids = job_repository.list_unfinished_model_ids(connection)
    for model_id in model_ids - {service.model.id}:
        restart_jobs(service.database, model_id, service.model, service.registry, idle_seconds=0)
    runner = StepRunner(service.settings, "test")
    while step := runner.claim_step(QueueName.CPU):
        runner.run_step(step)


def export_results(service, job_id, format_name="tsv"):
    results = service.get_results(job_id)
    return b"".join(FORMATS[format_name].write(results.provenance, results.iter_predictions()))
