"""Reading and writing the user's own files, at a local path or at `s3://bucket/key`."""

from __future__ import annotations

import fcntl
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from crawlhouse.errors import StoreError, UserError

S3 = "s3://"


def is_s3(location: str) -> bool:
    return location.startswith(S3)


def split_s3(location: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = location.removeprefix(S3).partition("/")
    return bucket, key


def s3_client() -> Any:
    from crawlhouse.config.s3_client import s3_client  # boto3 is slow to import

    return s3_client()


def resolve(base: str, relative: str) -> str:
    """The absolute location that `relative` means when it is written in the file at `base`."""
    if "://" in relative:
        return relative
    relative = os.path.expanduser(relative)
    if os.path.isabs(relative):
        return relative
    if is_s3(base):
        bucket, key = split_s3(base)
        return S3 + bucket + posixpath.normpath(posixpath.join("/", posixpath.dirname(key), relative))
    return os.path.abspath(os.path.join(os.path.dirname(os.path.expanduser(base)), relative))


def read_bytes(location: str, limit: int, *, ride_out_outage: bool = False) -> bytes:
    """A whole file, which is refused if it has more than `limit` bytes.

    By default an outage of S3 is an error at once, as Airflow gives the reading of definitions only seconds.
    """
    with _translate_errors(location):
        if is_s3(location):
            from crawlhouse.config.s3_client import ride_out

            read = partial(_read_s3, location, limit)
            return ride_out(s3_client(), read, f"read {location}") if ride_out_outage else read()
        path = _local(location)
        _check_size(location, path.stat().st_size, limit)
        if not path.is_file():
            raise UserError(f"Cannot read {location}: it is {'a folder' if path.is_dir() else 'not a regular file'}")
        return path.read_bytes()


def list_files(location: str) -> list[str]:
    """The locations of the files directly in a folder, sorted. A missing folder has none."""
    with _translate_errors(location):
        if is_s3(location):
            bucket, prefix = split_s3(location.rstrip("/") + "/")
            pages = s3_client().get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix, Delimiter="/")
            keys = (entry["Key"] for page in pages for entry in page.get("Contents", ()))
            return sorted(f"{S3}{bucket}/{key}" for key in keys if not key.endswith("/"))
        folder = _local(location)
        return sorted(str(path) for path in folder.iterdir() if not path.is_dir()) if folder.exists() else []


class Changed(UserError):
    """The file has changed since the writer read it."""


def write_bytes(location: str, content: bytes, *, replacing: bytes | None) -> None:
    """Write a file whole or not at all. Raises `Changed` unless it holds `replacing`, or for None does not exist."""
    with _translate_errors(location, "write"):
        written = (_write_s3 if is_s3(location) else _write_local)(location, content, replacing)
    if not written:
        raise Changed(f"Somebody else has just written {posixpath.basename(location)}, so nothing was saved.")


def is_writable(location: str) -> bool:
    """Whether a file or a folder may be written or made. On S3 only a write can tell, so this is true."""
    if is_s3(location):
        return True
    path = _local(location).resolve()
    nearest = next(each for each in (path, *path.parents) if each.exists())
    return os.access(nearest, os.W_OK) and (nearest.is_dir() or os.access(nearest.parent, os.W_OK))


def _write_local(location: str, content: bytes, replacing: bytes | None) -> bool:
    path = _local(location).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary, folder = path.with_name(f".{uuid.uuid4().hex}.draft"), os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        if (path.read_bytes() if path.exists() else None) != replacing:
            return False
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if replacing is not None:
            shutil.copymode(path, temporary)
        temporary.replace(path)
        return True
    finally:
        os.close(folder)
        temporary.unlink(missing_ok=True)


def _read_s3(location: str, limit: int) -> bytes:
    bucket, key = split_s3(location)
    reply = s3_client().get_object(Bucket=bucket, Key=key)
    with closing(reply["Body"]) as body:
        _check_size(location, reply["ContentLength"], limit)
        return bytes(body.read())


def _write_s3(location: str, content: bytes, replacing: bytes | None) -> bool:
    (bucket, key), client = split_s3(location), s3_client()
    condition = {"IfNoneMatch": "*"}
    try:
        if replacing is not None:
            reply = client.get_object(Bucket=bucket, Key=key)
            with closing(reply["Body"]) as body:
                if body.read() != replacing:
                    return False
            condition = {"IfMatch": reply["ETag"]}
        client.put_object(Bucket=bucket, Key=key, Body=content, **condition)
    except client.exceptions.ClientError as error:
        if error.response["Error"].get("Code") in ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey"):
            # A write that the client retried can be refused because of its own first success.
            was_retried = error.response["ResponseMetadata"].get("RetryAttempts", 0) > 0
            return bool(was_retried and client.get_object(Bucket=bucket, Key=key)["Body"].read() == content)
        raise
    return True


def _local(location: str) -> Path:
    if "://" in location or "\0" in location:
        raise UserError(f"Cannot read {location!r}: only local paths and s3:// locations are read")
    return Path(os.path.expanduser(location)).absolute()


def _check_size(location: str, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"Cannot read {location}: it has {size:,} bytes, and the limit is {limit:,}")


@contextmanager
def _translate_errors(location: str, verb: str = "read") -> Iterator[None]:
    """Raises UserError for the user's mistakes, and StoreError for the store's failures, which can be retried."""
    if not is_s3(location):
        try:
            yield
        except OSError as error:
            raise UserError(f"Cannot {verb} {location}: {(error.strerror or str(error)).lower()}") from None
        return
    from botocore import exceptions

    try:
        yield
    except exceptions.ClientError as error:
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        kind = StoreError if status >= 500 or status in (408, 429) else UserError
        raise kind(f"Cannot {verb} {location}: {error.response.get('Error', {}).get('Message') or error}") from None
    except exceptions.ParamValidationError:
        raise UserError(f"Cannot {verb} {location}: an S3 location is written s3://bucket/key") from None
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError, exceptions.ProfileNotFound) as error:
        raise UserError(f"Cannot {verb} {location}: {error}. Check the AWS_* variables.") from None
    except exceptions.BotoCoreError as error:
        raise StoreError(f"Cannot {verb} {location}: {error}") from None
