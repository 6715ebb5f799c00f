"""Follows a page of docs/ as its reader would, with servers on loopback in place of the example sites."""

import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from loopback import NETWORK

DOCS = Path(__file__).parents[2] / "docs"
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


class Guide:
    """A block with a title is saved as that file. Any other is run: `sh` by a shell, and `sql` by plain DuckDB."""

    def __init__(self, page, sites):
        text = (DOCS / page).read_text()
        for name, server in sites.items():
            text = text.replace(f"https://{name}", server.origin).replace(name, server.host)
        parts = re.split(r"^#+ (.+)\n(?=\n)", text, flags=re.MULTILINE)
        self.sections = {heading: BLOCK.findall(body) for heading, body in zip(parts[1::2], parts[2::2], strict=True)}
        self.unread = {heading for heading, blocks in self.sections.items() if blocks}
        self.db = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "CRAWLHOUSE_ALLOW_NETWORKS": NETWORK,
            "COLUMNS": "200",
        }

    def follow(self, heading, adapt=str):
        """What each command printed, and each query's rows. `adapt` may change a file before it is saved."""
        self.unread.discard(heading)
        results = []
        for language, title, text in self.sections[heading]:
            if title:
                Path(title).parent.mkdir(parents=True, exist_ok=True)
                Path(title).write_text(adapt(text))
            elif language == "sql":
                found = self.db.sql(text)
                rows = [] if found is None else found.to_arrow_table().to_pylist()
                results.append([tuple(row.values()) for row in rows])
            else:
                done = subprocess.run(["sh", "-ec", text], env=self.environment, capture_output=True, text=True)
                assert done.returncode == 0, done.stderr
                results.append(done.stdout)
        return results


@pytest.fixture
def guide(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Guide
