"""The type of a field that needs all 64 bits. It has its own module, so that a parsing process imports no Arrow."""

from typing import Annotated

Hash = Annotated[int, "uint64"]
