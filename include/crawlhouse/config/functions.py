"""The deployment's list of the functions that definitions may name."""

import re

from crawlhouse.errors import UserError

FUNCTION_NAME = re.compile(r"[\w-]{1,100}")
_ENTRY = re.compile(rf"({FUNCTION_NAME.pattern})\s*=\s*(\w+(?:\.\w+)*:\w+)")


def read_functions(setting: str) -> dict[str, str]:
    """Each name's `module:function`."""
    functions: dict[str, str] = {}
    for entry in filter(None, map(str.strip, setting.split(","))):
        if not (match := _ENTRY.fullmatch(entry)):
            raise UserError(f"CRAWLHOUSE_FUNCTIONS takes entries such as reviews=my_module:reviews, not {entry!r}.")
        if functions.setdefault(match[1], match[2]) != match[2]:
            raise UserError(f"CRAWLHOUSE_FUNCTIONS gives the name {match[1]} to two functions.")
    return functions
