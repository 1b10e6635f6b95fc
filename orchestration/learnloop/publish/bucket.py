"""Publishes to a bucket. Objects change one at a time, so `published.json` names a whole set that does not."""

import re
from datetime import UTC, date, datetime
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from learnloop.home.erasures import Erasures
from learnloop.publish.outputs import CANNOT_PUBLISH, Owner, Release
from learnloop.remote.address import Address
from learnloop.remote.s3 import Bucket
from learnloop.settings.connections import ConnectionSettings
from learnloop.util.learner_rows import erase_rows

MANIFEST = "published.json"
RUN = re.compile(r"runs/\d{4}-\d\d-\d\d_[0-9a-f]{12}/")


class Manifest(BaseModel):
    as_of: date
    published_at: datetime
    folder: str
    """It holds NAME.parquet for each output."""
    outputs: list[str]
    erasures: str
    owner: Owner


class BucketDestination:
    def __init__(
        self, address: Address, settings: ConnectionSettings, owner: Owner, erasures: Erasures, scratch: Path
    ) -> None:
        self._bucket = Bucket(address, settings.timeout_seconds, CANNOT_PUBLISH)
        self._settings, self._owner, self._erasures, self._scratch = settings, owner, erasures, scratch

    def erase(self) -> None:
        last = self._read_manifest()
        if last and last.erasures == self._erasures.digest:
            return
        self._delete_runs(but=[last.folder] if last else [])
        if last:
            copy = self._scratch / "output.parquet"
            for entry in self._bucket.entries(last.folder):
                self._bucket.download(entry, copy)
                if erase_rows(copy, self._erasures.among):
                    self._bucket.upload(copy, entry.name)
            self._copy_to_top(last)
            self._write_manifest(last.model_copy(update={"erasures": self._erasures.digest}))

    def publish(self, release: Release) -> None:
        last = self._read_manifest()
        release.refuse_mix(last.outputs if last else [])
        folder = f"runs/{release.as_of}_{uuid4().hex[:12]}/"
        for output in release.outputs:
            self._bucket.upload(output.path, f"{folder}{output.name}.parquet")
        manifest = Manifest(
            as_of=release.as_of,
            published_at=datetime.now(UTC),
            folder=folder,
            outputs=[output.name for output in release.outputs],
            erasures=self._erasures.digest,
            owner=self._owner,
        )
        # First, since only the old manifest knows of them.
        for name in set(last.outputs if last else []) - set(manifest.outputs):
            self._bucket.delete(f"{name}.parquet")
        self._write_manifest(manifest)
        self._copy_to_top(manifest)
        # A reader may still be on its way through the last set.
        self._delete_runs(but=[folder, last.folder] if last else [folder])

    def close(self) -> None:
        self._bucket.close()

    def _copy_to_top(self, manifest: Manifest) -> None:
        """For tools that can only be given a fixed name."""
        for name in manifest.outputs:
            self._bucket.copy(f"{manifest.folder}{name}.parquet", f"{name}.parquet")

    def _delete_runs(self, but: list[str]) -> None:
        for entry in self._bucket.entries("runs/"):
            if (run := RUN.match(entry.name)) and run[0] not in but:
                self._bucket.delete(entry.name)

    def _read_manifest(self) -> Manifest | None:
        entry = next((entry for entry in self._bucket.entries(MANIFEST) if entry.name == MANIFEST), None)
        if entry is None:
            return None
        self._bucket.download(entry, self._scratch / MANIFEST)
        try:
            manifest = Manifest.model_validate_json((self._scratch / MANIFEST).read_bytes())
        except ValidationError:
            raise self._bucket.address.failure(CANNOT_PUBLISH, f"its {MANIFEST} is not learnloop's") from None
        if not self._settings.take_over:
            self._owner.refuse_other(manifest.owner, self._bucket.address)
        return manifest

    def _write_manifest(self, manifest: Manifest) -> None:
        (self._scratch / MANIFEST).write_text(manifest.model_dump_json(indent=1))
        self._bucket.upload(self._scratch / MANIFEST, MANIFEST)
