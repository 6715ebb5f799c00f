"""Low-level helpers: killable parser processes, the machine's cores and cache folder, and column types."""
