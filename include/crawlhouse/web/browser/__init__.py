"""Runs pages in a headless Chromium that has no network of its own."""
