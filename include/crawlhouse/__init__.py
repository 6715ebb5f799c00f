"""A polite, recurring web crawler whose output is a lake."""
