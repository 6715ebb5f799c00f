"""Answers about a lake, for the command line and the console."""
