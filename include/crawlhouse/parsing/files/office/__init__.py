"""Reads word processor files, slides, sheets and e-books.

anydoc parses them, but its model has no raised, lowered or hidden text and no fonts. So a module for each format first
mends a copy of the file: it takes out what is hidden, spells symbols and form values, and puts `marks` into the text.
"""
