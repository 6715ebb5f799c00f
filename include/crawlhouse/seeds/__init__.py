"""Seed tables, read as people really save them."""

from crawlhouse.seeds.seed import RejectedRow, Seed, SeedTable

__all__ = ["RejectedRow", "Seed", "SeedTable"]
