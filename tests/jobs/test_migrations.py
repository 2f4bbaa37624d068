"""The upgrade of a populated database of a released revision, on SQLite and on PostgreSQL."""

import gzip
from contextlib import closing
from pathlib import Path

import sqlalchemy as sql
from alembic import command
from alembic.config import Config

from polyloc.jobs.service import JobService
from polyloc.jobs.storage.schema import run_migrations
from tests.support.job_service import export_results

RELEASED_DATABASE_PATH = Path(__file__).parents[1] / "compatibility/jobs-0.2.0.db.gz"
DONE_JOB_ID = "1" * 32


def reflect_tables(connection):
    metadata = sql.MetaData()
    metadata.reflect(connection, only=lambda name, _: name != "alembic_version")
    return metadata.sorted_tables


def read_all_rows(connection):
    return {
        table.name: connection.execute(table.select().order_by(*table.primary_key)).mappings().all()
        for table in reflect_tables(connection)
    }


def test_upgrade_from_0001_keeps_all_rows_except_cache(settings, tmp_path):
    (tmp_path / "released.db").write_bytes(gzip.decompress(RELEASED_DATABASE_PATH.read_bytes()))
    engine = sql.create_engine(f"sqlite:///{tmp_path / 'released.db'}", poolclass=sql.NullPool)
    with engine.connect() as connection:
        released_rows = read_all_rows(connection)
    assert released_rows["cached_opinions"]

    with closing(JobService(settings)) as service:
        with service.database.write() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "polyloc:migrations")
            command.upgrade(config, "0001")
            for table in reflect_tables(connection):
                if rows := released_rows[table.name]:
                    connection.execute(table.insert(), rows)
        run_migrations(service.database)
        with service.database.read() as connection:
            migrated_rows = read_all_rows(connection)
        expected_rows = released_rows | {
            "cached_opinions": [],
            "jobs": [{**row, "active_seconds": 0} for row in released_rows["jobs"]],
            "result_index": [{**row, "organism": None} for row in released_rows["result_index"]],
        }
        assert {name: migrated_rows[name] for name in released_rows} == expected_rows
        assert b"extracellular" in export_results(service, DONE_JOB_ID)
