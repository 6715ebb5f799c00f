"""Reads PostScript with Ghostscript. A PostScript file is a program, so it runs with minimal rights and limits."""

import ctypes
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from functools import partial

from crawlhouse.parsing.dates import parse_date
from crawlhouse.parsing.files.limits import MAX_CHARACTERS, Unreadable, check_limit
from crawlhouse.parsing.files.plain_text import row_of
from crawlhouse.parsing.files.properties import Properties
from crawlhouse.parsing.links import LinkCollector
from crawlhouse.parsing.reading import ReadOptions
from crawlhouse.parsing.text.strings import one_line
from crawlhouse.tables import DocumentRow

MAX_CPU_SECONDS = 60
_ARGUMENTS = ("-q", "-dSAFER", "-dBATCH", "-dNOPAUSE", "-P-", "-sDEVICE=txtwrite", "-sstdout=%stderr", "-sOutputFile=-")
# -dSAFER still lets a program read and write the temporary folder, so it is given one that cannot exist.
_ENVIRONMENT = {"TMPDIR": f"{os.devnull}/none"}
_PR_SET_PDEATHSIG = 1
_HEADER_BYTES = 8192
_BLANK_LINES = re.compile(r"\n{3,}")


def read(url: str, body: bytes, content_type: str | None, options: ReadOptions) -> DocumentRow:
    lines = _run_ghostscript(body).decode(errors="ignore").splitlines()
    text = _BLANK_LINES.sub("\n\n", "\n".join(map(one_line, lines)))  # the layout comes as runs of spaces
    properties = Properties(
        _comment(body, b"Title"), [_comment(body, b"Author")], parse_date(_comment(body, b"CreationDate"))
    )
    return row_of(text, properties, LinkCollector(url), options)


def _run_ghostscript(body: bytes) -> bytes:
    program = shutil.which("gs")
    if program is None:
        raise Unreadable("reading PostScript needs Ghostscript, and `gs` is not installed")
    with tempfile.TemporaryFile() as source:
        source.write(body)
        source.seek(0)
        with subprocess.Popen(
            [program, *_ARGUMENTS, "-_"],
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_ENVIRONMENT,
            preexec_fn=partial(_confine, os.getpid()),
        ) as process:
            try:
                assert process.stdout
                output: bytes = process.stdout.read(MAX_CHARACTERS + 1)
                check_limit(MAX_CHARACTERS, len(output), "bytes of text")
                status = process.wait()
            finally:
                process.kill()
    if status:
        cause = "was stopped" if status < 0 else "has an error"
        raise Unreadable(f"the PostScript {cause} (Ghostscript's status is {status})")
    return output


def _confine(parent: int) -> None:
    """Runs in the new process, which has the sandbox's memory limit already."""
    hard_limit = resource.getrlimit(resource.RLIMIT_CPU)[1]
    if hard_limit == resource.RLIM_INFINITY or hard_limit > MAX_CPU_SECONDS:
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != parent:  # it died before the line above
        os._exit(1)


def _comment(body: bytes, name: bytes) -> str:
    match = re.search(rb"[\r\n]%%" + name + rb":([^\r\n]*)", body[:_HEADER_BYTES])
    value = match[1].decode("latin-1").strip() if match else ""
    return value[1:-1] if value.startswith("(") and value.endswith(")") else value
