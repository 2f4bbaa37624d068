"""The application factory."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import to_thread
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.staticfiles import StaticFiles

from polyloc.app import monitoring
from polyloc.app.api import capabilities, comparisons, jobs, results, scans, swagger
from polyloc.app.body_limit import BodyLimitMiddleware
from polyloc.app.common.error_handlers import create_error_response
from polyloc.app.common.submission_queue import SubmissionQueue
from polyloc.app.pages import compare, element, form, job, protein, sets
from polyloc.app.pages.lookup_quota import LookupQuota
from polyloc.app.pages.rendering import compile_templates, render_error_page
from polyloc.app.security import SecurityMiddleware
from polyloc.jobs.service import JobService
from polyloc.jobs.settings import ServiceSettings
from polyloc.version import __version__
from polyloc.worker.scheduler import Scheduler


def create_app(settings: ServiceSettings | None = None) -> FastAPI:
    """Create the app with its `JobService` and `Scheduler`, which run during its lifespan."""
    settings = settings or ServiceSettings()
    job_service = JobService(settings)
    scheduler = Scheduler(job_service)

    @asynccontextmanager
    async def manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.submission_queue = SubmissionQueue()
        await to_thread.run_sync(scheduler.start)
        try:
            compile_templates()
            yield
        finally:
            await to_thread.run_sync(scheduler.stop)
            job_service.close()

    app = FastAPI(
        title="polyloc",
        version=__version__,
        summary="Predicts where in the cell a protein goes.",
        description="Submit a job, poll its status until `state` is `done`, then read its results.",
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=manage_lifespan,
    )
    # SecurityMiddleware handles all other exceptions.
    for error_type in HTTPException, RequestValidationError:
        app.add_exception_handler(error_type, create_error_response)
    app.state.job_service = job_service
    app.state.scheduler = scheduler
    app.state.lookup_quota = LookupQuota()
    app.state.metrics = monitoring.MetricsCollector(job_service)
    app.state.render_error_page = render_error_page
    app.add_middleware(BodyLimitMiddleware, settings.max_upload_bytes)
    app.add_middleware(SecurityMiddleware, settings)
    app.add_middleware(monitoring.MetricsMiddleware, app.state.metrics)
    for module in jobs, results, comparisons, scans, capabilities, swagger, monitoring:
        app.include_router(module.router)
    for module in form, job, protein, compare, sets, element:
        app.include_router(module.router, include_in_schema=False)
    app.add_route("/docs", lambda _: RedirectResponse("api/docs"), include_in_schema=False)
    app.mount("/api/swagger", swagger.create_static_app())
    app.mount("/static", StaticFiles(packages=[("polyloc", "static")]), name="static")
    return app
