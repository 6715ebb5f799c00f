"""A lake in an S3 bucket, reached with boto3's usual settings."""

from __future__ import annotations

import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import boto3
import urllib3
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from pyarrow.fs import FileSystem, S3FileSystem

from crawlhouse.config.locations import s3_client
from crawlhouse.errors import StoreError, UserError
from crawlhouse.lake.stores import StoredFile

_SETUP_MISTAKES = {"NoSuchBucket", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch"}
_CONFLICT_PAUSES = (0.1, 0.3, 1, 3, 10)


class S3Store:
    def __init__(self, location: str) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._client = s3_client()

    def get(self, key: str) -> bytes | None:
        with self._failing("read", key):
            try:
                return bytes(self._client.get_object(**self._at(key))["Body"].read())
            except self._client.exceptions.NoSuchKey:
                return None

    def create(self, key: str, content: bytes | Path) -> bool:
        pauses = iter(_CONFLICT_PAUSES)
        with self._failing("write", key):
            while True:
                try:
                    self._upload(key, content, IfNoneMatch="*")
                    return True
                except ClientError as error:
                    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
                    if status == 412:
                        return False
                    if status != 409 or (pause := next(pauses, None)) is None:  # 409: a concurrent write
                        raise
                    time.sleep(pause)

    def put(self, key: str, content: bytes | Path) -> None:
        with self._failing("write", key):
            self._upload(key, content)

    def delete(self, keys: Iterable[str]) -> None:
        objects = [{"Key": self._prefix + key} for key in keys]
        for start in range(0, len(objects), 1000):
            with self._failing("delete from", ""):
                request = {"Objects": objects[start : start + 1000], "Quiet": True}
                for failure in self._client.delete_objects(Bucket=self._bucket, Delete=request).get("Errors", []):
                    raise StoreError(f"Could not delete s3://{self._bucket}/{failure['Key']}: {failure['Message']}")

    def files(self, folder: str) -> list[StoredFile]:
        return [
            StoredFile(item["Key"].removeprefix(self._prefix), item["Size"], item["LastModified"].timestamp())
            for item in self._list(folder, "Contents")
        ]

    def folders(self, folder: str) -> list[str]:
        return [item["Prefix"].split("/")[-2] for item in self._list(folder, "CommonPrefixes", Delimiter="/")]

    def local(self, key: str, cache: Path) -> Path:
        path = cache / key
        if not path.exists():
            draft = path.with_name(uuid.uuid4().hex)
            with self._failing("download", key):
                path.parent.mkdir(parents=True, exist_ok=True)
                try:
                    with draft.open("wb") as file:
                        shutil.copyfileobj(self._client.get_object(**self._at(key))["Body"], file, 1 << 20)
                    draft.replace(path)
                finally:
                    draft.unlink(missing_ok=True)
        return path

    def address(self, key: str) -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}"

    def remote(self) -> tuple[FileSystem, str]:
        # Arrow is handed what boto3 found, so that it makes no look-ups of its own.
        credentials = boto3.Session().get_credentials().get_frozen_credentials()
        endpoint = self._client.meta.endpoint_url
        files = S3FileSystem(
            access_key=credentials.access_key,
            secret_key=credentials.secret_key,
            session_token=credentials.token,
            region=self._client.meta.region_name or "us-east-1",
            endpoint_override=None if endpoint.endswith(".amazonaws.com") else endpoint,
        )
        return files, f"{self._bucket}/{self._prefix}".rstrip("/")

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _upload(self, key: str, content: bytes | Path, **conditions: str) -> None:
        with BytesIO(content) if isinstance(content, bytes) else content.open("rb") as body:
            self._client.put_object(**self._at(key), Body=body, **conditions)

    def _list(self, folder: str, part: str, **options: str) -> list[Any]:
        with self._failing("list", folder):
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=f"{self._prefix}{folder}/", **options
            )
            return [item for page in pages for item in page.get(part, [])]

    @contextmanager
    def _failing(self, verb: str, key: str) -> Iterator[None]:
        try:
            yield
        except (ClientError, BotoCoreError, urllib3.exceptions.HTTPError, OSError) as error:
            code = error.response.get("Error", {}).get("Code") if isinstance(error, ClientError) else None
            kind = UserError if code in _SETUP_MISTAKES or isinstance(error, NoCredentialsError) else StoreError
            raise kind(f"Could not {verb} {self.address(key)}: {error}") from error

    def version(self, key: str) -> str | None:
        with self._failing("read", key):
            try:
                return str(self._client.head_object(**self._at(key))["ETag"])
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] != 404:
                    raise
        return None

    def replace(self, key: str, content: Path, version: str) -> bool:
        with self._failing("write", key):
            try:
                self._upload(key, content, IfMatch=version)
            except ClientError as error:
                if error.response["ResponseMetadata"]["HTTPStatusCode"] not in (404, 409, 412):
                    raise
                return False
        return True
