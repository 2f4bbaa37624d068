"""Time every page, sort and filter of a very large job. Exits with 1 if any is too slow.

Only the first proteins of the FASTA file are predicted. Their predictions are then copied under
new ids until the job has `--records` records.

    python -m benchmarks.pages_speed proteome.fasta.gz --organism fungus
"""

import argparse
import statistics
import tempfile
from dataclasses import replace
from itertools import batched
from pathlib import Path

import httpx
import psutil
import sqlalchemy as sql

from benchmarks.timing import poll_job
from polyloc.export import FORMATS
from polyloc.jobs.results.reader import ResultReader
from polyloc.jobs.results.search_index import build_index_row
from polyloc.jobs.results.summary import compute_totals
from polyloc.jobs.storage import job_repository, result_store, tables
from polyloc.jobs.storage.database import Database
from polyloc.prediction import Prediction
from polyloc.proteins.fasta import format_fasta_record
from polyloc.proteins.protein import filter_unskipped
from polyloc.proteins.reader import read_proteins
from tests.support.deployment import Deployment

MAX_RESPONSE_MS = 300
REPEAT_COUNT = 5
INSERT_BATCH_SIZE = 2000
DOWNLOAD_TIMEOUT_SECONDS = 600
SECRETED_QUERY = (
    "location=extracellular&max_helices=0&without_motif=gpi_anchor&without_motif=er_retention"
)
PATH_BY_VIEW = {
    "job": "",
    "last page": "?page=999999",
    "sort by id": "?sort=id",
    "sort by score": "?sort=nucleus&descending=true",
    "sort by score, page 1,000": "?sort=nucleus&descending=true&page=1000",
    "sort by p": "?sort=mitochondrion_p",
    "sort by call": "?sort=locations",
    "sort by signal": "?sort=signal",
    "sort by helices": "?sort=tm_helices&descending=true",
    "search": "?search=kinase",
    "search without a match": "?search=nothing+has+this",
    "call": "?location=cytoplasm",
    "call, sorted": "?location=cytoplasm&sort=cytoplasm&descending=true",
    "dual": "?dual=true",
    "score": "?compartment=nucleus&min_score=0.5",
    "p": "?compartment=nucleus&max_p=0.05",
    "q": "?compartment=mitochondrion&max_q=0.2",
    "signal": "?signal=SP",
    "motif": "?motif=nuclear_import",
    "helices": "?min_helices=2",
    "disagreement": "?disagreement=true",
    "membrane type": "?membrane_type=transmembrane",
    "secretome": "?preset=secretome",
    "surfaceome": "?preset=surfaceome",
    "ids": "?id=CET1&id=SUC2",
    "100 ids": "?" + "&".join(f"id=YAL{index:03}W" for index in range(100)),
    "secreted and soluble": f"?{SECRETED_QUERY}",
    "empty, six filters to count": f"?{SECRETED_QUERY}&weak=false&signal=mTP&search=kinase",
    "protein": "/proteins/{last_record}",
    "figure": "/proteins/{last_record}/track.svg",
    "side by side": "/compare?record=1&record=2&record={last_record}",
    "sets": "/sets",
    "element": "/elements/composition",
    "progress": "/progress",
}


def predict_sample(deployment: Deployment, fasta_path: Path, organism: str, count: int) -> str:
    """Run a job on the first `count` proteins, and return its id."""
    proteins = filter_unskipped(read_proteins(fasta_path)[0])[:count]
    fasta = "".join(format_fasta_record(protein.header, protein.sequence) for protein in proteins)
    job_id = deployment.submit_job(fasta, organism=organism)
    poll_job(deployment, job_id)
    return job_id


def replicate_predictions(database: Database, job_id: str, record_count: int) -> None:
    with database.read() as connection:
        job = job_repository.get_job(connection, job_id)
    reader = ResultReader(database, job)
    compartments = reader.provenance.compartments
    originals = [replace(prediction, q_values={}) for prediction in reader.iter_predictions()]
    for records in batched(
        range(len(originals) + 1, record_count + 1), INSERT_BATCH_SIZE, strict=False
    ):
        copies = [
            _copy_prediction(originals[record % len(originals)], record) for record in records
        ]
        prediction_rows = list(map(result_store.encode_prediction, copies))
        index_rows = [build_index_row(prediction, compartments) for prediction in copies]
        with database.write() as connection:
            result_store.insert_results(connection, job.number, prediction_rows, index_rows)
    with database.write() as connection:
        totals = compute_totals(connection, job.number, record_count, compartments)
        connection.execute(
            sql.update(tables.totals).filter_by(job_number=job.number).values(totals)
        )
        connection.execute(
            sql.update(tables.jobs).filter_by(number=job.number).values(record_count=record_count)
        )


def _copy_prediction(prediction: Prediction, record: int) -> Prediction:
    protein = prediction.protein
    new_id = f"{protein.id}.{record}"
    header = new_id + protein.header.removeprefix(protein.id)
    return replace(prediction, protein=replace(protein, record=record, id=new_id, header=header))


def time_views(deployment: Deployment, job_id: str, record_count: int) -> float:
    """Print each view's response times, and return the maximum in milliseconds.

    The server's mean CPU time is also printed, since other load on the machine does not affect it.
    """
    client, server = deployment.page_client, psutil.Process(deployment.server.pid)
    print(f"{'view':28}{'median':>8}{'maximum':>9}{'CPU':>6}  (ms, {REPEAT_COUNT} requests)")
    max_ms = 0.0
    for name, path in PATH_BY_VIEW.items():
        url = f"/jobs/{job_id}{path.format(last_record=record_count)}"
        start_cpu_seconds = sum(server.cpu_times()[:2])
        responses = [client.get(url).raise_for_status() for _ in range(REPEAT_COUNT)]
        times_ms = [1000 * response.elapsed.total_seconds() for response in responses]
        cpu_ms = 1000 * (sum(server.cpu_times()[:2]) - start_cpu_seconds) / REPEAT_COUNT
        print(
            f"{name:28}{statistics.median(times_ms):8.0f}{max(times_ms):9.0f}{cpu_ms:6.0f}",
            flush=True,
        )
        max_ms = max(max_ms, *times_ms)
    return max_ms


def time_downloads(api_client: httpx.Client, job_id: str) -> None:
    for name in FORMATS:
        url = f"/jobs/{job_id}/results.{name}"
        with api_client.stream("GET", url, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response:
            byte_count = sum(map(len, response.raise_for_status().iter_bytes()))
        seconds = response.elapsed.total_seconds()
        print(f"{name:8}{seconds:7.1f} s{byte_count / 1e6:8.1f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fasta", type=Path)
    parser.add_argument("--organism", default="eukaryote")
    parser.add_argument("--sample", type=int, default=300, help="number of proteins to predict")
    parser.add_argument("--records", type=int, default=100_000)
    parser.add_argument("--downloads", action="store_true", help="also time each download")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory, Deployment(Path(directory)) as deployment:
        job_id = predict_sample(deployment, arguments.fasta, arguments.organism, arguments.sample)
        replicate_predictions(deployment.database, job_id, arguments.records)
        max_ms = time_views(deployment, job_id, arguments.records)
        if arguments.downloads:
            time_downloads(deployment.client, job_id)
    print(f"The slowest response took {max_ms:.0f} ms; the limit is {MAX_RESPONSE_MS} ms.")
    raise SystemExit(max_ms >= MAX_RESPONSE_MS)


if __name__ == "__main__":
    main()
