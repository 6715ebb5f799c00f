"""The quality gate, on Great Expectations."""
