"""What is computed from a page's text, whatever format it came in."""
