"""One shard at work: the slice that fetches, and the reading of what it fetched."""
