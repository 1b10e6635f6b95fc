"""The items, their folder forest and their words."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

LIMITS = {"course": pl.String, "position": pl.Float64, "min_age": pl.Float64, "max_age": pl.Float64}
"""Columns that a catalogue may lack."""


@dataclass(frozen=True)
class Catalogue:
    items: pl.DataFrame
    """In order of folder, position and then id, with `lesson 9` before `lesson 10`."""
    course_items: pl.DataFrame
    """`content_id` and `course`. An item may be in several."""

    @classmethod
    def read(cls, content_offers: pl.LazyFrame, course_items: pl.LazyFrame | None = None) -> Self:
        padded = pl.col("content_id").str.replace_all(r"\d+", "0" * 12 + "${0}").str.replace_all(r"0*(\d{12})", "${1}")
        items = pl.concat([content_offers, pl.LazyFrame(schema=LIMITS)], how="diagonal_relaxed")
        in_order = items.sort("folder", "position", padded, "content_id").collect()
        pairs = items if course_items is None else course_items
        return cls(in_order, pairs.select("content_id", "course").drop_nulls().collect())

    def days(self, column: str, otherwise: int) -> np.ndarray:
        return self.items[column].cast(pl.Int32).fill_null(otherwise).to_numpy()

    def published(self, day: int) -> np.ndarray:
        return self.days("published_on", day - 1) < day

    def offered(self, day: int) -> np.ndarray:
        """The only use of `retired_on`, which may lie in the future."""
        return self.published(day) & (self.days("retired_on", day + 1) > day) & self.items["may_be_offered"].to_numpy()

    @cached_property
    def courses(self) -> pl.DataFrame:
        """Each course that has an item, with its `number`."""
        return self.course_items.select(pl.col("course").unique().sort()).with_row_index("number")

    @cached_property
    def in_course(self) -> csr_array:
        """Items by their courses."""
        numbered = self.items.select("content_id").with_row_index("item")
        pairs = self.course_items.join(numbered, on="content_id").join(self.courses, on="course")
        places = pairs["item"].to_numpy(), pairs["number"].to_numpy()
        return csr_array((np.ones(pairs.height, np.float32), places), shape=(self.items.height, self.courses.height))

    @cached_property
    def _ancestry(self) -> pl.DataFrame:
        """One row per item and folder above it."""
        return (
            self.items.select(parts=pl.col("folder").str.split("/"))
            .with_row_index("item")
            .drop_nulls()
            .with_columns(depth=pl.int_ranges(1, pl.col("parts").list.len() + 1))
            .explode("depth")
            .select("item", "depth", path=pl.col("parts").list.head("depth").list.join("/"))
            .with_columns(folder=pl.col("path").rank("dense").cast(pl.Int32) - 1)
            .with_columns(parent=pl.when(pl.col("depth") > 1).then(pl.col("folder").shift()).otherwise(-1))
        )

    @cached_property
    def folders(self) -> pl.DataFrame:
        """Each folder's path, depth and parent, by its number. A root's parent is -1."""
        return self._ancestry.unique("folder").sort("folder").select("path", "depth", "parent")

    @cached_property
    def in_folder(self) -> csr_array:
        """Items by the folders that hold them, at any depth."""
        return self._indicator(self._ancestry["item"], self._ancestry["folder"])

    @cached_property
    def folder_at_depth(self) -> np.ndarray:
        """A row per depth, from the roots down, with each item's folder there or -1."""
        item, depth, folder = (self._ancestry[name].to_numpy() for name in ("item", "depth", "folder"))
        folders = np.full((depth.max(initial=0), self.items.height), -1, np.int32)
        folders[depth - 1, item] = folder
        return folders

    @cached_property
    def terms(self) -> csr_array:
        """Items by their folders, their kind and the words of their titles."""
        numbered = self.items.with_row_index("item")
        words = numbered.select("item", term=pl.col("title").str.to_lowercase().str.extract_all(r"\w{2,}"))
        terms = pl.concat(
            [
                words.explode("term"),
                numbered.select("item", term="kind:" + pl.col("kind")),
                self._ancestry.select("item", term="folder:" + pl.col("path")),
            ]
        ).drop_nulls()
        return self._indicator(terms["item"], terms["term"].rank("dense") - 1)

    def _indicator(self, items: pl.Series, columns: pl.Series) -> csr_array:
        places = items.cast(pl.Int32).to_numpy(), columns.cast(pl.Int32).to_numpy()
        return csr_array((np.ones(len(items), np.float32), places), shape=(self.items.height, columns.n_unique() or 1))
