"""URLs and hosts as a person types them into a command or a form."""

from crawlhouse.errors import UserError
from crawlhouse.urls import host_of, normalize


def typed_url(given: str) -> str:
    if (url := normalize(given if "://" in given else f"https://{given}")) is None:
        raise UserError(f"{given!r} is not an http or https URL.")
    return url


def typed_host(given: str) -> str:
    if (url := normalize(given if "://" in given else f"http://{given}")) is None:
        raise UserError(f"{given!r} is not a host name.")
    return host_of(url)
