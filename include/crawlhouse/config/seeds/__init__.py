"""Reads seed tables: URL lists, CSV, workbooks, Parquet and JSON. Start reading at `table`."""

from crawlhouse.config.seeds.seed import RejectedRow, Seed, SeedTable
from crawlhouse.config.seeds.table import parse_seeds, read_seeds, seed_content

__all__ = ["RejectedRow", "Seed", "SeedTable", "parse_seeds", "read_seeds", "seed_content"]
