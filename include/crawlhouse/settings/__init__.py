"""The parts that a definition is built from: its larger sections, its kinds of value, and its YAML."""
