"""Runs ClickHouse (chdb) or DuckDB in this process, for the benchmark.

Usage: embedded.py clickhouse|duckdb FOLDER

Each line of standard input is a job, and gets one line of JSON in reply. A job has "settings",
statements to run on each connection first, and "queries", which "clients" threads take in order
until they run out or "seconds" have passed. The reply has each query's time in "micros", and the
rows of the first "keep" in "answers".
"""

import itertools
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

Rows = list[Any]
# Runs a statement. Turning the result into rows is put off, so that it is not timed.
Connection = Callable[[str], Callable[[], Rows]]


def connect_clickhouse(folder: str) -> Connection:
    import chdb

    # The cache of blocks is off until it has a size, and then serves only queries that ask for it.
    connection = chdb.connect(f"{folder}?uncompressed_cache_size={4 << 30}")  # type: ignore[no-untyped-call]

    def run(sql: str) -> Callable[[], Rows]:
        text = connection.query(sql, "JSONCompactEachRow").bytes()
        return lambda: [json.loads(line) for line in text.splitlines()]

    return run


def connect_duckdb(folder: str) -> Connection:
    import duckdb

    connection = duckdb.connect(folder + "/duck.db", config={"autoinstall_known_extensions": False})

    def run(sql: str) -> Callable[[], Rows]:
        rows = connection.execute(sql).fetchall()
        return lambda: rows

    return run


def run_job(job: dict[str, Any], connections: list[Connection]) -> dict[str, Any]:
    queries: list[str] = job["queries"]
    micros: dict[int, int] = {}
    answers: dict[int, Callable[[], Rows]] = {}
    numbers = itertools.count()
    for connection, setting in itertools.product(connections, job["settings"] or []):
        connection(setting)
    start = time.perf_counter()

    def client(connection: Connection) -> None:
        while (sent := time.perf_counter()) - start < job["seconds"] and (i := next(numbers)) < len(queries):
            answer = connection(queries[i])
            micros[i] = round((time.perf_counter() - sent) * 1e6)
            if i < job["keep"]:
                answers[i] = answer

    with ThreadPoolExecutor(len(connections)) as pool:
        list(pool.map(client, connections))
    return {
        "seconds": time.perf_counter() - start,
        "micros": [micros[i] for i in sorted(micros)],
        "answers": [answers[i]() for i in sorted(answers)],
    }


def main() -> None:
    engine, folder = sys.argv[1:]
    connect = {"clickhouse": connect_clickhouse, "duckdb": connect_duckdb}[engine]
    connections: list[Connection] = []
    for line in sys.stdin:
        job = json.loads(line)
        while len(connections) < job["clients"]:
            connections.append(connect(folder))
        print(json.dumps(run_job(job, connections[: job["clients"]]), default=str), flush=True)


if __name__ == "__main__":
    main()
