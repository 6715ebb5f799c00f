"""Writes the lake that guards the present format, with a record of what it holds.

Run it once, when a format is released: `PYTHONPATH=tests/support python tests/lake/formats/write_lake.py`.
It replaces no lake.
"""

import json
import os
import shutil
import socket
import tempfile
from pathlib import Path

import crawlhouse
from crawlhouse.lake.log import FORMAT
from crawlhouse.operations.purge import Target, purge
from crawlhouse.stages.maintain import maintain
from crawlhouse.stages.revisit import revisit
from loopback import Server, article
from old_web import HARBOUR, rig_for, routes

RELATIONS = "fetches documents links changes batches pages corpus current_links page_ranks host_ranks urls hosts"


def write(folder):
    first = {f"{HARBOUR}/edited": article("the first draft"), f"{HARBOUR}/gone": article("soon gone")}
    proxy = Server(routes() | first)
    rig = rig_for(folder / "lake", proxy).run()
    proxy.routes = routes()
    rig.revisit_all()
    purge(rig.crawl, Target.typed("url", f"{HARBOUR}/secret", rig.crawl), author="ada")
    rig.revisit_all()
    assert maintain(rig.lake, "old", grace=0)["layers_compacted"]
    rig.revisit_all()  # leaves deltas on the compacted base
    revisit(rig.lake, rig.definition, everything=True)
    with crawlhouse.connect(folder / "lake") as db:
        rows = {name: db.sql(f"SELECT to_json(row) FROM {name} row").fetchall() for name in RELATIONS.split()}
    held = {name: [json.loads(row) for (row,) in found] for name, found in rows.items()}
    (folder / "rows.json").write_text(json.dumps(held))


if __name__ == "__main__":
    target = Path(__file__).with_name(f"lake-{FORMAT}")
    if target.with_suffix(".tar.gz").exists():
        raise SystemExit(f"{target.name} has been written already.")
    socket.gethostname = lambda: "worker"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        write(Path(scratch, "kept"))
        shutil.make_archive(target, "gztar", Path(scratch, "kept"))
