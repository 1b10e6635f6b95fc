"""DATA in an S3-compatible bucket: the same files and folders, fetched only when they are new."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath
from uuid import uuid4

from learnloop.intake.sources.discovery import Data, File, RemoteFile
from learnloop.remote.address import Address
from learnloop.remote.s3 import AT_ONCE, Bucket, Entry


class BucketData(Data):
    def __init__(self, address: Address, scratch: Path, timeout: float) -> None:
        super().__init__(str(address))
        self._bucket, self._scratch = Bucket(address, timeout, "cannot be read"), scratch
        self._folders: dict[str, dict[str, Entry]] = defaultdict(dict)

    def list_folder(self, folder: str) -> list[File]:
        # A folder at the top is listed to its full depth at once, and one that no table names is never listed.
        if "/" not in folder:
            for entry in self._bucket.entries(f"{folder}/" if folder else "", is_deep=bool(folder)):
                self._add(entry)
        # What learnloop has published is no input.
        if {f"{folder}/published.json", f"{folder}/runs/"} <= self._folders[folder].keys():
            return []
        return [self._file(entry) for entry in self._folders[folder].values() if entry.name != "/"]

    def fetch(self, files: Sequence[RemoteFile]) -> None:
        def download(file: RemoteFile) -> None:
            self._bucket.download(self._folders[file.name.rpartition("/")[0]][file.name], file.copy)

        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            list(pool.map(download, files))
        finally:
            pool.shutdown(cancel_futures=True)

    def close(self) -> None:
        self._bucket.close()

    def _add(self, entry: Entry) -> None:
        # An exporter that adds a slash to a prefix that has one leaves a folder with no name, which is kept.
        parent = entry.name.removesuffix("/").rpartition("/")[0]
        self._folders[parent][entry.name] = entry
        if parent and f"{parent}/" not in self._folders[parent.rpartition("/")[0]]:
            self._add(Entry(f"{parent}/"))

    def _file(self, entry: Entry) -> File:
        # A key is never used as a path, since it may hold `..`.
        copy = self._scratch / f"{uuid4().hex}{PurePosixPath(entry.name).suffix[:10]}"
        name = entry.name.removesuffix("/")
        return RemoteFile(self, copy, name, (entry.size, entry.etag), is_folder=name != entry.name)
