"""From bytes to links and text."""
