"""The ways in which a page itself opts out of use by AI."""

from collections.abc import Iterable, Mapping

from crawlhouse.content_signal import allows_training


def tdm_reservation(headers: Mapping[str, str], metas: Iterable[tuple[str, str]]) -> bool | None:
    """Whether the page reserves the rights to mine it; None if it doesn't say. A meta tag overrides the header."""
    in_metas = [content for name, content in metas if name.strip().lower() == "tdm-reservation"]
    for values in (in_metas, headers.get("tdm-reservation", "").split(",")):
        if stated := {value.strip() for value in values} & {"0", "1"}:
            return "1" in stated
    return None


def opt_outs_of(headers: Mapping[str, str], directives: set[str], is_reserved: bool) -> tuple[str, ...]:
    """Their names, sorted."""
    signals = f"{headers.get('content-signal', '')}, {headers.get('content-usage', '')}"
    found = {"content-signal": allows_training(signals) is False, "noai": "noai" in directives, "tdmrep": is_reserved}
    return tuple(name for name, is_found in found.items() if is_found)
