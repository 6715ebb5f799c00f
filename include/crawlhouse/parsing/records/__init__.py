"""Reads typed records from a page: by a rule's fields in `fields`, or by the user's own code in `function`."""
