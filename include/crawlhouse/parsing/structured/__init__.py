"""A page's JSON-LD, microdata and OpenGraph: `column` gathers them, `paths` picks values, `stable` tells changes."""
