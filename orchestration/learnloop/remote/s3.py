"""The objects under a prefix of an S3-compatible bucket. Keys and endpoint come from AWS's usual variables."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError, ReadTimeoutError
from urllib3.exceptions import HTTPError

from learnloop.remote.address import Address

CONNECT_SECONDS = 10
AT_ONCE = 8
CAUSES = {
    "NoSuchBucket": "there is no such bucket",
    "NoSuchKey": "an object went away while it was being read",
    "PreconditionFailed": "an object changed while it was being read",
    "InvalidAccessKeyId": "the server does not know the key in AWS_ACCESS_KEY_ID",
    "SignatureDoesNotMatch": "the secret key does not go with the key's id",
    "AccessDenied": "access is denied",
}


class Entry(NamedTuple):
    name: str
    """Within the prefix. A folder's ends in a slash."""
    size: int = 0
    etag: str = ""


class Bucket:
    """`what` completes the sentence of a failure, as in "cannot be read"."""

    def __init__(self, address: Address, timeout: float, what: str) -> None:
        self.address, self._what, self._timeout = address, what, timeout
        self._prefix = f"{address.path}/" if address.path else ""
        config = Config(
            connect_timeout=CONNECT_SECONDS,
            read_timeout=timeout,
            retries={"mode": "standard", "total_max_attempts": 3},
            # Several S3-compatible servers refuse the newer checksums.
            request_checksum_calculation="when_required",
        )
        with self._explaining():
            self._client = boto3.Session().client("s3", config=config)

    def entries(self, folder: str = "", is_deep: bool = True) -> list[Entry]:
        """The objects whose names begin with `folder`. Unless `is_deep`, a folder stands for all that it holds."""
        found, start = [], len(self._prefix)
        with self._explaining():
            pages = self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self.address.host, Prefix=self._prefix + folder, **({} if is_deep else {"Delimiter": "/"})
            )
            for page in pages:
                found += [Entry(each["Prefix"][start:]) for each in page.get("CommonPrefixes", [])]
                objects = (each for each in page.get("Contents", []) if not each["Key"].endswith("/"))
                found += [Entry(each["Key"][start:], each["Size"], each["ETag"]) for each in objects]
        return found

    def download(self, entry: Entry, target: Path) -> None:
        """Refuses an object that is no longer the one that was listed."""
        draft = target.with_name(f"{target.name}.part")
        with self._explaining(), draft.open("wb") as file:
            answer = self._client.get_object(**self._key(entry.name), IfMatch=entry.etag)
            shutil.copyfileobj(answer["Body"], file, 1 << 20)
        draft.replace(target)

    def upload(self, source: Path, name: str) -> None:
        with self._explaining():
            self._client.upload_file(str(source), **self._key(name))

    def copy(self, name: str, new_name: str) -> None:
        with self._explaining():
            self._client.copy(self._key(name), **self._key(new_name))

    def delete(self, name: str) -> None:
        with self._explaining():
            self._client.delete_object(**self._key(name))

    def close(self) -> None:
        self._client.close()

    def _key(self, name: str) -> dict[str, str]:
        return {"Bucket": self.address.host, "Key": self._prefix + name}

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        """The libraries' own messages are not repeated, since they may hold a key or a signed request."""
        try:
            yield
        except (BotoCoreError, ClientError, Boto3Error, HTTPError, ValueError) as error:
            answer = error if isinstance(error, ClientError) else error.__context__
            if isinstance(answer, ClientError):
                code = answer.response["Error"].get("Code", "")
                cause = CAUSES.get(code, f"the server answered {code}")
            elif isinstance(error, NoCredentialsError):
                cause = "there are no keys, so set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            elif isinstance(error, ReadTimeoutError):
                cause = f"the server gave no answer in {self._timeout:g} s, which is connections.timeout_seconds"
            else:
                cause = f"the connection failed ({type(error).__name__}), so check the server and AWS_ENDPOINT_URL"
            raise self.address.failure(self._what, cause) from None
