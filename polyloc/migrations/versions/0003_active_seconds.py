"""Add each job's active time, from which its remaining time is estimated."""

import sqlalchemy as sql
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "jobs", sql.Column("active_seconds", sql.Double(), nullable=False, server_default="0")
    )
