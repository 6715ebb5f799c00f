"""Runs a crawl's real stages, its quality gate too, in the test's own process, which saves a command's start-up."""

import atexit
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner

from crawlhouse.cli.main import main
from crawlhouse.config.definition import Definition
from crawlhouse.config.deployment import Deployment
from crawlhouse.config.loading import override
from crawlhouse.lake.head import Ticket
from crawlhouse.lake.lake import Lake
from crawlhouse.lake.owners import local_owner
from crawlhouse.lake.views import open_views
from crawlhouse.query.why import why
from crawlhouse.stages.alert import alert
from crawlhouse.stages.amend.reextract import request
from crawlhouse.stages.check import check
from crawlhouse.stages.extract import extract
from crawlhouse.stages.fetch import fetch, recorder
from crawlhouse.stages.merge import merge
from crawlhouse.stages.plan import plan
from crawlhouse.stages.publish import publish
from crawlhouse.stages.revisit import revisit
from crawlhouse.system.sandbox import Sandbox
from loopback import NETWORK

COMMAND = str(Path(sys.executable).with_name("crawlhouse"))
WARM = Sandbox(2, timeout=20)
atexit.register(WARM.close)


class Rig:
    """A crawl with no delay and one shard, unless the settings (`scope__max_depth=1`) say otherwise."""

    def __init__(self, location, seeds, name="test", **settings):
        self.deployment = Deployment(lake=str(location), allow_networks=NETWORK, browser_sandbox="false")
        self.lake = Lake(self.deployment.lake)
        self.fetch_options = {}
        self.definition = Definition(name=name, seeds=seeds)
        self.set(**{"politeness__delay": 0, "politeness__delay_factor": 0, "batch__shards": 1, **settings})

    @property
    def crawl(self):
        return self.lake.crawl(self.definition.name)

    def set(self, **settings):
        self.definition = override(self.definition, {key.replace("__", "."): value for key, value in settings.items()})
        return self

    def plan(self, owner, **options):
        return plan(self.lake, self.definition, owner, self.deployment, **options)

    def fetch_and_extract(self, ticket):
        def work(shard):
            fetch(self.lake, ticket, shard, self.deployment, warm=WARM, **self.fetch_options)
            extract(self.lake, ticket, shard, functions=self.deployment.functions, warm=WARM)

        with ThreadPoolExecutor(max(1, ticket.shards)) as shards:
            list(shards.map(work, range(ticket.shards)))

    def finish(self, ticket):
        self.fetch_and_extract(ticket)
        merge(self.lake, ticket, functions=self.deployment.functions, warm=WARM)
        check(self.lake, ticket)
        return publish(self.lake, ticket)

    def alert(self):
        return alert(self.crawl, self.deployment.channel_url)

    def batch(self):
        """Runs one batch. None if nothing is due."""
        with local_owner() as owner:
            ticket = self.plan(owner)
            return self.finish(ticket) if isinstance(ticket, Ticket) else None

    def batch_with_crash(self, add):
        """Runs one batch whose first fetch fails: `add` replaces `Recorder.add`, and raises a RuntimeError."""
        with local_owner() as owner:
            ticket = self.plan(owner)
            with pytest.MonkeyPatch.context() as patched:
                patched.setattr(recorder, "SEGMENT_SECONDS", 0)
                patched.setattr(recorder.Recorder, "add", add)
                with pytest.raises(RuntimeError):
                    fetch(self.lake, ticket, 0, self.deployment, warm=WARM)
            return self.finish(ticket)

    def run(self):
        for _ in range(40):
            if not self.batch():
                return self
        raise AssertionError("The crawl does not come to an end.")

    def revisit_all(self):
        revisit(self.lake, self.definition, everything=True)
        return self.run()

    def reextract(self, place=None):
        request(self.crawl, place, "tester")
        while self.crawl.log.read().reextractions:
            self.batch()
        return self

    def last_changes(self):
        """The newest batch's events, by URL."""
        rows = self.sql("SELECT url, change, reason FROM changes WHERE batch = (SELECT max(batch) FROM batches)")
        return {url: (change, reason) for url, change, reason in rows}

    def sql(self, query, *values):
        with open_views(self.lake, only_for=query) as views:
            return [
                tuple(row.values()) for row in views.db.sql(query, params=values or None).to_arrow_table().to_pylist()
            ]

    def column(self, query, *values):
        return sorted(row[0] for row in self.sql(query, *values))

    def texts(self):
        return dict(self.sql("SELECT url, text FROM pages"))

    def why(self, url):
        (explanation,) = why(self.lake, url, [self.crawl])
        return " ".join([explanation.verdict, *explanation.details])

    def save(self, folder):
        """The definition as a file, for the command line."""
        path = Path(folder, f"{self.definition.name}.yaml")
        path.write_text(json.dumps(self.definition.model_dump(mode="json")))
        return str(path)

    def start(self, *words, **options):
        environment = {**os.environ, **self.deployment.environment()}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([COMMAND, *map(str, words)], env=environment, **pipes, **options)

    def command(self, *words, status=0):
        """Runs `crawlhouse` in the test's process. Its log goes to `caplog`, and an unexpected error is raised."""
        done = CliRunner().invoke(
            main, list(map(str, words)), env=self.deployment.environment(), catch_exceptions=False
        )
        assert done.exit_code == status, done.output
        return done

    def command_in_new_process(self, *words, status=0):
        """Costs seconds of imports. It shows that a command works without what the tests have imported and set up."""
        with self.start(*words) as process:
            out, err = process.communicate(timeout=180)
        assert process.returncode == status, err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(words, status, out, err)
