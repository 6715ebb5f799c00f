"""HTTP and politeness."""
