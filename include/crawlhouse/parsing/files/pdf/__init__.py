"""Reads PDF files. PDFium gives characters and their places, and these modules make true text of them."""
