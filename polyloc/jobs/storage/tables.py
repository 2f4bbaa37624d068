"""Table definitions. Change a stored name or type only together with a migration.

A column's `key` is its name in Python, where that differs from the stored name. Times are seconds
since the Unix epoch.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

from polyloc.jobs.progress import JobState
from polyloc.jobs.storage.column_types import EnumText, TypedJson
from polyloc.jobs.storage.enums import QueueName, StepKind, StepState
from polyloc.prediction import Options, Provenance

metadata = MetaData()

# SQLite auto-increments only a column that is declared INTEGER, which has 64 bits there.
_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def _create_job_column(primary_key: bool = True) -> Column[int]:
    foreign_key = ForeignKey("jobs.number", ondelete="CASCADE")
    return Column(
        "job", _SERIAL, foreign_key, key="job_number", nullable=False, primary_key=primary_key
    )


# `JobRecord` documents the columns.
jobs = Table(
    "jobs",
    metadata,
    Column("number", _SERIAL, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("state", EnumText(JobState), nullable=False),
    Column("error", Text),
    # The fields of `RequestIdentity`. The client hash is cleared when the job ends.
    Column("client", Text, key="client_hash"),
    Column("retry_key", Text, key="idempotency_key", unique=True),
    Column("fingerprint", Text, key="request_hash"),
    Column("options", TypedJson(Options), nullable=False),
    Column("model", Text, key="model_id", nullable=False),
    Column("provenance", TypedJson(Provenance), nullable=False),
    Column("warnings", JSON, nullable=False),
    Column("records", Integer, key="record_count", nullable=False),
    Column("skipped", Integer, key="skipped_count", nullable=False),
    Column("progress", JSON, nullable=False),
    Column("cost", Double, nullable=False),
    Column("spent", Double, key="completed_cost", nullable=False),
    Column("turn", Double, key="priority", nullable=False),
    Column("created", Double, key="created_at", nullable=False),
    Column("started", Double, key="started_at"),
    Column("advanced", Double, key="last_progress_at", nullable=False),
    Column("finished", Double, key="finished_at"),
    Column("active_seconds", Double, nullable=False, server_default="0"),
    Index("jobs_by_state", "state"),
    Index("jobs_by_age", "finished_at"),
    sqlite_autoincrement=True,
)

# One row for a rerun's source, and one for each ancestor of that source. `ancestor_number` has no
# foreign key: it remains valid after that job is deleted, because job numbers are never reused.
job_ancestors = Table(
    "job_ancestors",
    metadata,
    _create_job_column(),
    Column("ancestor", _SERIAL, key="ancestor_number", primary_key=True),
    Index("job_ancestors_by_ancestor", "ancestor_number"),
)

# Unfinished steps only: the transaction that stores a step's result deletes its row.
# `StepSpec` documents the columns.
steps = Table(
    "steps",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _create_job_column(primary_key=False),
    Column("kind", EnumText(StepKind), nullable=False),
    Column("subject", Text, key="group_name", nullable=False),
    Column("first", Integer, key="first_record", nullable=False),
    Column("last", Integer, key="last_record", nullable=False),
    Column("queue", EnumText(QueueName), nullable=False),
    Column("model", Text, key="model_id", nullable=False),
    Column("state", EnumText(StepState), nullable=False),
    Column("awaiting", Integer, key="pending_record_count", nullable=False),
    Column("cost", Double, nullable=False),
    Column("priority", Double, nullable=False),
    # The earliest start of a ready step, or the lease expiry of a running step.
    Column("due", Double, key="due_at", nullable=False, default=0),
    Column("attempts", Integer, key="attempt_count", nullable=False),
    Column("lease", Text, key="lease_id"),
    Column("service", Text),
    Column("remote_state", JSON(none_as_null=True)),
    Index("steps_by_priority", "state", "queue", "priority"),
    Index("steps_by_place", "job_number", "kind", "first_record"),
    sqlite_autoincrement=True,
)

# Proteins, or one element's opinions, for a range of records, as compressed JSON Lines.
blocks = Table(
    "blocks",
    metadata,
    _create_job_column(),
    Column("series", Text, primary_key=True),
    Column("first", Integer, key="first_record", primary_key=True),
    Column("last", Integer, key="last_record", nullable=False),
    Column("data", LargeBinary, nullable=False),
)

uploads = Table(
    "uploads",
    metadata,
    _create_job_column(),
    Column("place", Integer, key="position", primary_key=True),
    Column("tool", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

predictions = Table(
    "predictions",
    metadata,
    _create_job_column(),
    Column("record", Integer, primary_key=True),
    Column("data", LargeBinary, nullable=False),
)

# Search, sort and filter keys, as `polyloc.jobs.results.search_index` encodes them.
result_index = Table(
    "result_index",
    metadata,
    _create_job_column(),
    Column("record", Integer, primary_key=True),
    Column("length", Integer, nullable=False),
    Column("calls", Integer, key="call_count", nullable=False),
    Column("weak", Boolean, nullable=False),
    Column("disagreement", Boolean, nullable=False),
    Column("tm_helices", Integer),
    Column("signal", Text),
    Column("membrane_type", Text),
    Column("locations", Text, nullable=False),
    Column("motifs", Text, nullable=False),
    Column("scores", LargeBinary),
    Column("p_values", LargeBinary),
    Column("id", LargeBinary, nullable=False),
    Column("words", Text, key="search_text", nullable=False),
    # NULL unless the job is a mixed sample.
    Column("organism", Text),
    sqlite_with_rowid=False,
)

# Values that depend on all predictions of a job.
totals = Table(
    "totals",
    metadata,
    _create_job_column(),
    Column("summary", JSON, nullable=False),
    Column("q_tables", LargeBinary, nullable=False),
)

cached_opinions = Table(
    "cached_opinions",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    Column("digest", LargeBinary, key="cache_key", nullable=False),
    _create_job_column(primary_key=False),
    Column("data", LargeBinary, nullable=False),
    UniqueConstraint("job_number", "cache_key"),
)

# Remote services that rate-limited a request. None is sent to them before `resume_at`.
pauses = Table(
    "pauses",
    metadata,
    Column("service", Text, primary_key=True),
    Column("until", Double, key="resume_at", nullable=False),
)

# The running servers and workers, and the model of each. `Heartbeat` documents the columns.
heartbeats = Table(
    "heartbeats",
    metadata,
    Column("process_id", Text, primary_key=True),
    Column("role", Text, primary_key=True),
    Column("model_id", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)
