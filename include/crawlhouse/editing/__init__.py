"""Changing definitions and seed tables, for the console and the command line."""
