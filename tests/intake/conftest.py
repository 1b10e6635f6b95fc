import polars as pl
import pytest

from learnloop.cli.main import main
from learnloop.home import Home
from learnloop.intake.load import load_raw_tables
from learnloop.settings.loading import load_settings


class Site:
    """A DATA folder and a home."""

    def __init__(self, root):
        self.data, self.home, self.config = root / "data [old]", Home(root / "home"), root / "settings.toml"
        self.data.mkdir(parents=True)

    def write(self, files):
        for name, content in files.items():
            (path := self.data / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, pl.DataFrame):
                content.write_parquet(path)
            else:
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self

    def load(self, files=(), toml=None):
        if toml is not None:
            self.config.write_text(toml)
        self.write(dict(files))
        self.settings = load_settings(self.config)
        self.fingerprint = load_raw_tables(self.data, self.home, self.settings)
        for file in self.output("intake_files").iter_rows(named=True):
            assert file["read"] == file["loaded"] + file["duplicate"] + file["filtered"] + file["rejected"]
        assert len(self.rejected) == self.output("intake_files")["rejected"].sum()
        return self

    def draft(self, files):
        """Load with the settings that `learnloop init` writes."""
        assert main(["init", str(self.write(files).data), "--home", str(self.home.root)]) == 0
        return self.load(toml=self.home.default_config.read_text())

    def raw(self, table):
        return pl.read_parquet(self.home.raw / f"{table}.parquet")

    def rows(self, table, *columns):
        """Sorted, with times as text."""
        times = pl.col(pl.Datetime).dt.strftime("%F %T").str.strip_suffix(" 00:00:00")
        rows = self.raw(table).select(columns).with_columns(times).sort(columns).rows()
        return [row[0] for row in rows] if len(columns) == 1 else rows

    def output(self, name):
        return pl.read_parquet(self.home.outputs / f"{name}.parquet")

    @property
    def rejected(self):
        return self.output("rejected_rows").select("line", "reason").rows()

    @property
    def accounts(self):
        """Each file's loaded, duplicate, filtered and rejected rows."""
        files = self.output("intake_files").select("file", "loaded", "duplicate", "filtered", "rejected")
        return {file: tuple(counts) for file, *counts in files.rows()}

    def holds(self, text):
        """Whether any file in the home has this text, in Parquet too."""
        files = [path for path in self.home.root.rglob("*") if path.is_file()]
        return any(
            text in (str(pl.read_parquet(path).rows()) if path.suffix == ".parquet" else path.read_text())
            for path in files
        )


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def other_site(tmp_path):
    return Site(tmp_path / "other")
