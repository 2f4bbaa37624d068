"""Add each protein's organism group to the search index, for mixed samples."""

import sqlalchemy as sql
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("result_index", sql.Column("organism", sql.Text(), nullable=True))
