"""Stores, the commit log, schemas and views."""
