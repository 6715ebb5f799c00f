"""Writes a lake for the tests to keep, with a record of what it holds.

Run it once, for a release that changes the format or stores something new:
`PYTHONPATH=tests/support python tests/lake/formats/write_lake.py plain|full`. It replaces no lake.
"""

import json
import os
import shutil
import socket
import sys
import tempfile
from pathlib import Path

import crawlhouse
import full_web
import old_web
from crawlhouse.lake.log import FORMAT
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.revisit import revisit
from foreign_archives import imported, response, saved
from full_web import SHOP, product
from inbox import Inbox
from loopback import Server, article
from old_web import HARBOUR

PLAIN = "fetches documents links changes batches pages corpus current_links page_ranks host_ranks urls hosts"
FULL = f"{PLAIN} assets chunks records record_history records_products records_lengths"


def write_plain(lake):
    first = {f"{HARBOUR}/edited": article("the first draft"), f"{HARBOUR}/gone": article("soon gone")}
    proxy = Server(old_web.routes() | first)
    rig = old_web.rig_for(lake, proxy).run()
    proxy.routes = old_web.routes()
    rig.revisit_all()
    purge(rig.crawl, Target.typed("url", f"{HARBOUR}/secret", rig.crawl), author="tester")
    rig.revisit_all()
    assert maintain(rig.lake, "old", grace=0)["layers_compacted"]
    rig.revisit_all()  # leaves deltas on the compacted base
    revisit(rig.lake, rig.definition, everything=True)


def write_full(lake):
    first = {f"{SHOP}/p/lamp": product("lamp", "24"), f"{SHOP}/p/sold": product("sold", "3")}
    proxy, inbox = Server(full_web.routes() | first), Inbox()
    rig = full_web.rig_for(lake, proxy, inbox).set(extract__markdown=False)
    with tempfile.TemporaryDirectory() as folder:
        imported(rig, saved(Path(folder), response(f"{SHOP}/p/lamp", product("lamp", "19.50"))))
    rig.revisit_all().alert()
    rig.set(extract__markdown=True).reextract()
    purge(rig.crawl, Target.typed("url", f"{SHOP}/p/secret", rig.crawl), author="tester")
    rig.revisit_all()
    counts = maintain(rig.lake, "full", grace=0)
    assert all(counts[name] for name in ("layers_compacted", "documents_indexed", "pages_ranked", "tables_synced")), (
        counts
    )
    proxy.routes, inbox.status = full_web.routes(), 500
    rig.revisit_all().alert()  # leaves a message waiting, and the Delta tables and the word index behind
    revisit(rig.lake, rig.definition, everything=True)


def write_rows(folder, relations):
    with crawlhouse.connect(folder / "lake") as db:
        rows = {name: db.sql(f"SELECT to_json(row) FROM {name} row").fetchall() for name in relations.split()}
    assert all(rows.values()), "Every table and view should have rows."
    held = {name: [json.loads(row) for (row,) in found] for name, found in rows.items()}
    (folder / "rows.json").write_text(json.dumps(held))


if __name__ == "__main__":
    write, relations, suffix = {"plain": (write_plain, PLAIN, ""), "full": (write_full, FULL, "-full")}[sys.argv[1]]
    target = Path(__file__).with_name(f"lake-{FORMAT}{suffix}")
    if target.with_suffix(".tar.gz").exists():
        raise SystemExit(f"{target.name} has been written already.")
    socket.gethostname = lambda: "worker"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        write(Path(scratch, "kept/lake"))
        write_rows(Path(scratch, "kept"), relations)
        shutil.make_archive(target, "gztar", Path(scratch, "kept"))
