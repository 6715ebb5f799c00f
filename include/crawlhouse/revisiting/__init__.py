"""Learns how often pages change, and chooses which to visit again."""
