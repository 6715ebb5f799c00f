"""Reads the formats other than HTML, a module for each."""
