"""
### A retrieval index that follows a crawl

Runs whenever the example crawl `python-tutorial` publishes a batch, and keeps its chunks in the SQLite file
`python-tutorial.index.db` in Airflow's home folder. Copy it, and call your embedding model in `embed`.

Only chunks with a new id are embedded. Those of removed pages and of duplicates are deleted. To search by words:

    SELECT url, anchor, chunks.text FROM words JOIN chunks ON id = words.rowid WHERE words MATCH 'lists' ORDER BY rank

Each page is one transaction, and a batch's number is saved after its last page. So a task that is killed reads that
batch again, and does not embed again what it has stored. Delete the file to build the index anew. With workers on
several machines, use a database that all of them can reach.
"""

import os
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

from airflow.sdk import dag, task

import crawlhouse
from crawlhouse.orchestration.assets import batches_asset

CRAWL = "python-tutorial"  # its definition needs `extract.chunks`
SCHEMA = """
CREATE TABLE IF NOT EXISTS batches_read (number INTEGER PRIMARY KEY);
CREATE TABLE IF NOT EXISTS chunks (
    id INTEGER PRIMARY KEY, page_id, chunk_id, url, text, vector, position, anchor, UNIQUE (page_id, chunk_id)
);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, content = chunks, content_rowid = id);
CREATE TRIGGER IF NOT EXISTS chunk_added AFTER INSERT ON chunks
    BEGIN INSERT INTO words (rowid, text) VALUES (new.id, new.text); END;
CREATE TRIGGER IF NOT EXISTS chunk_deleted AFTER DELETE ON chunks
    BEGIN INSERT INTO words (words, rowid, text) VALUES ('delete', old.id, old.text); END;
"""


def embed(texts: list[str]) -> list[bytes]:
    """CALL YOUR EMBEDDING MODEL HERE, and return a vector for each text."""
    return [b"" for _ in texts]


def update_page(db: sqlite3.Connection, event: "crawlhouse.Change") -> int:
    """Returns how many chunks were embedded."""
    page, page_id = event.document, event.page_id
    chunks = {chunk.chunk_id: chunk for chunk in page.chunks} if page and not page.duplicate_of else {}
    known = {chunk_id for (chunk_id,) in db.execute("SELECT chunk_id FROM chunks WHERE page_id = ?", [page_id])}
    new = {key: "\n".join([*chunk.headings, chunk.text]) for key, chunk in chunks.items() if key not in known}
    vectors = embed(list(new.values())) if new else []
    with db:
        db.executemany(
            "DELETE FROM chunks WHERE page_id = ? AND chunk_id = ?", [(page_id, key) for key in known - chunks.keys()]
        )
        db.executemany(
            "INSERT INTO chunks (page_id, chunk_id, url, text, vector) VALUES (?, ?, ?, ?, ?)",
            [(page_id, key, event.url, new[key], vector) for key, vector in zip(new, vectors, strict=True)],
        )
        db.executemany(  # a chunk that stays may have moved
            "UPDATE chunks SET position = ?, anchor = ? WHERE page_id = ? AND chunk_id = ?",
            [(chunk.position, chunk.anchor, page_id, key) for key, chunk in chunks.items()],
        )
    return len(new)


@dag(schedule=[batches_asset(CRAWL)], max_active_runs=1, doc_md=__doc__, tags=["example"])
def example_index() -> None:
    @task(retries=2, execution_timeout=timedelta(hours=1))
    def update_index() -> int:
        home, embedded = Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser(), 0
        with closing(sqlite3.connect(home / f"{CRAWL}.index.db")) as db:
            db.executescript(SCHEMA)
            (last_read,) = db.execute("SELECT coalesce(max(number), 0) FROM batches_read").fetchone()
            for batch in crawlhouse.read_changes(os.environ["CRAWLHOUSE_LAKE"], CRAWL, after=last_read):
                embedded += sum(update_page(db, event) for event in batch.changes())
                with db:
                    db.execute("INSERT INTO batches_read VALUES (?)", [batch.number])
        return embedded

    update_index()


example_index()
