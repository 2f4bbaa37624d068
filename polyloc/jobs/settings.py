"""Settings of the server and its workers."""

from pydantic import Field, ValidationInfo, field_validator
from pydantic_settings import SettingsConfigDict

from polyloc.proteins.reader import InputLimits
from polyloc.settings import Settings

_POSTGRESQL_SCHEMES = ("postgresql://", "postgres://", "postgresql+psycopg://")
_SECONDS_PER_DAY = 86_400

MAX_CONTIG_BASES = 1_000_000
"""Genes are found before a job is queued, in calls that cannot be cancelled."""


class ServiceSettings(Settings):
    # A URL may contain a password.
    model_config = SettingsConfigDict(hide_input_in_errors=True)

    database_url: str | None = Field(default=None, repr=False)
    broker_url: str | None = Field(default=None, repr=False)

    max_upload_bytes: int = Field(default=100_000_000, ge=1)
    max_unpacked_bytes: int = Field(default=250_000_000, ge=1)
    max_records: int = Field(default=200_000, ge=1)
    max_lines: int = Field(default=10_000_000, ge=1)
    max_comment_lines: int = Field(default=1_000_000, ge=1)
    max_extra_results: int = Field(default=50_000, ge=0)
    max_read_seconds: float = Field(default=2, gt=0)
    max_length: int = Field(default=InputLimits.max_length, ge=1)
    max_queued_jobs: int = Field(default=100, ge=1)
    max_queued_records: int = Field(default=400_000, ge=1)

    api_key: str | None = Field(default=None, repr=False)
    metrics_key: str | None = Field(default=None, repr=False)
    allowed_hosts: str = ""
    trusted_proxies: str = "127.0.0.1,::1"
    retention_days: float | None = Field(default=None, gt=0, le=36_500)

    cache_entries: int = Field(default=500_000, ge=0)
    lease_seconds: float = Field(default=20, ge=1)
    step_seconds: float = Field(default=300, ge=1)

    accurate_mode: bool = False
    max_accurate_records: int = Field(default=2_000, ge=1)
    uniprot_lookups: bool = False
    uniprot_url: str = "https://rest.uniprot.org"

    log_level: str = Field(default="INFO", pattern="(?i)^(debug|info|warning|error)$")

    @property
    def allows_downloaded_networks(self) -> bool:
        return self.accurate_mode

    @property
    def limits(self) -> InputLimits:
        return InputLimits(
            max_bytes=self.max_unpacked_bytes,
            max_records=self.max_records,
            max_length=self.max_length,
            max_lines=self.max_lines,
            max_contig_bases=MAX_CONTIG_BASES,
            max_comment_lines=self.max_comment_lines,
        )

    @property
    def retention_seconds(self) -> float | None:
        return self.retention_days and self.retention_days * _SECONDS_PER_DAY

    @field_validator("database_url")
    @classmethod
    def _normalize_database_url(cls, url: str | None) -> str | None:
        """Validate the scheme, and select the psycopg driver for PostgreSQL."""
        if url is None or url.startswith("sqlite:///"):
            return url
        if not url.startswith(_POSTGRESQL_SCHEMES):
            raise ValueError("must start with postgresql:// or sqlite:///")
        return "postgresql+psycopg://" + url.partition("://")[2]

    @field_validator("broker_url")
    @classmethod
    def _validate_broker_url(cls, url: str | None, info: ValidationInfo) -> str | None:
        if url and not url.startswith(("redis://", "rediss://")):
            raise ValueError("must start with redis:// or rediss://")
        if url and not (info.data.get("database_url") or "").startswith(_POSTGRESQL_SCHEMES):
            raise ValueError("needs POLYLOC_DATABASE_URL to name a PostgreSQL database")
        return url
