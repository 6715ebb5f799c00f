"""A lake in an S3 bucket, reached with boto3's usual settings."""

from __future__ import annotations

import shutil
import time
import uuid
from collections.abc import Callable, Iterable
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, TypeVar

import urllib3
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from crawlhouse.config.s3_client import TRANSIENT_CODES, ride_out, s3_client
from crawlhouse.errors import StoreError, UserError
from crawlhouse.lake.stores import StoredFile
from crawlhouse.lake.stores.ranged import FileVersion, RangedFiles

_SETUP_MISTAKES = {"NoSuchBucket", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"}
_CONFLICT_PAUSES = (0.1, 0.3, 1, 3, 10)
TAIL_BYTES = 256 * 1024

Result = TypeVar("Result")


class S3Store:
    def __init__(self, location: str) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._client = s3_client()

    def get(self, key: str) -> bytes | None:
        def read() -> bytes | None:
            try:
                return bytes(self._client.get_object(**self._at(key))["Body"].read())
            except self._client.exceptions.NoSuchKey:
                return None

        return self._request("read", key, read)

    def get_range(self, key: str, offset: int, length: int) -> bytes | None:
        def read() -> bytes | None:
            try:
                reply = self._client.get_object(**self._at(key), Range=f"bytes={offset}-{offset + length - 1}")
            except self._client.exceptions.NoSuchKey:
                return None
            except ClientError as error:
                if _status(error) != 416:
                    raise
                return b""
            return bytes(reply["Body"].read())

        return self._request("read", key, read)

    def create(self, key: str, content: bytes | Path) -> bool:
        pauses = iter(_CONFLICT_PAUSES)

        def write() -> bool:
            while True:
                try:
                    self._upload(key, content, IfNoneMatch="*")
                    return True
                except ClientError as error:
                    if _status(error) == 412:
                        return False
                    if _status(error) != 409 or (pause := next(pauses, None)) is None:  # 409: a concurrent write
                        raise
                    time.sleep(pause)

        return self._request("write", key, write)

    def put(self, key: str, content: bytes | Path) -> None:
        self._request("write", key, partial(self._upload, key, content))

    def delete(self, keys: Iterable[str]) -> None:
        def remove(objects: list[dict[str, str]]) -> None:
            reply = self._client.delete_objects(Bucket=self._bucket, Delete={"Objects": objects, "Quiet": True})
            for failure in reply.get("Errors", []):
                if failure.get("Code") in TRANSIENT_CODES:
                    raise ClientError({"Error": failure}, "DeleteObjects")
                raise StoreError(f"Could not delete s3://{self._bucket}/{failure['Key']}: {failure['Message']}")

        objects = [{"Key": self._prefix + key} for key in keys]
        for start in range(0, len(objects), 1000):
            self._request("delete from", "", partial(remove, objects[start : start + 1000]))

    def files(self, folder: str) -> list[StoredFile]:
        return [
            StoredFile(item["Key"].removeprefix(self._prefix), item["Size"], item["LastModified"].timestamp())
            for item in self._list(folder, "Contents")
        ]

    def folders(self, folder: str) -> list[str]:
        return [item["Prefix"].split("/")[-2] for item in self._list(folder, "CommonPrefixes", Delimiter="/")]

    def local(self, key: str, cache: Path) -> Path:
        path = cache / key

        def download() -> None:
            draft = path.with_name(uuid.uuid4().hex)
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    shutil.copyfileobj(self._client.get_object(**self._at(key))["Body"], file, 1 << 20)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

        if not path.exists():
            self._request("download", key, download)
        return path

    def address(self, key: str) -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def remote(self) -> RangedFiles:
        return RangedFiles(self._open_version)

    def version(self, key: str) -> str | None:
        def read() -> str | None:
            try:
                return str(self._client.head_object(**self._at(key))["ETag"])
            except ClientError as error:
                if _status(error) != 404:
                    raise
                return None

        return self._request("read", key, read)

    def replace(self, key: str, content: Path, version: str) -> bool:
        def write() -> bool:
            try:
                self._upload(key, content, IfMatch=version)
            except ClientError as error:
                if _status(error) not in (404, 409, 412):
                    raise
                return False
            return True

        return self._request("write", key, write)

    def _open_version(self, key: str) -> FileVersion:
        def get(span: str, **conditions: str) -> tuple[Any, bytes]:
            try:
                reply = self._client.get_object(**self._at(key), Range=f"bytes={span}", **conditions)
            except ClientError as error:
                if _status(error) != 412:
                    raise
                raise StoreError(f"{self.address(key)} was replaced while it was read, as by a purge.") from None
            return reply, reply["Body"].read()

        def read(start: int, end: int) -> bytes:
            return self._request("read", key, partial(get, f"{start}-{end - 1}", IfMatch=etag))[1]

        reply, tail = self._request("read", key, partial(get, f"-{TAIL_BYTES}"))
        etag, size = reply["ETag"], int(reply.get("ContentRange", f"/{len(tail)}").rpartition("/")[2])
        return FileVersion(size, reply["LastModified"], tail, read)

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _upload(self, key: str, content: bytes | Path, **conditions: str) -> None:
        with BytesIO(content) if isinstance(content, bytes) else content.open("rb") as body:
            self._client.put_object(**self._at(key), Body=body, **conditions)

    def _list(self, folder: str, part: str, **options: str) -> list[Any]:
        def items() -> list[Any]:
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=f"{self._prefix}{folder}/", **options
            )
            return [item for page in pages for item in page.get(part, [])]

        return self._request("list", folder, items)

    def _request(self, verb: str, key: str, request: Callable[[], Result]) -> Result:
        action = f"{verb} {self.address(key)}"
        try:
            return ride_out(self._client, request, action)
        except (ClientError, BotoCoreError, urllib3.exceptions.HTTPError, OSError) as error:
            code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
            kind = UserError if code in _SETUP_MISTAKES or isinstance(error, NoCredentialsError) else StoreError
            raise kind(f"Could not {action}: {error}") from error


def _status(error: ClientError) -> int:
    return int(error.response["ResponseMetadata"]["HTTPStatusCode"])
