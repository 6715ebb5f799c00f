"""What a file states about itself, less what programs put in when its author stated nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from crawlhouse.parsing.text.strings import one_line

_MAX_LENGTH = 500
_NO_TITLE = re.compile(
    r"untitled(?:[ -]?(?:document|\d+))?|unknown|no title|title|\(?(?:anonymous|unspecified)\)?"
    r"|powerpoint presentation|slide 1|(?:document|presentation|book) ?\d?|microsoft (?:word|powerpoint) - .*"
    r"|.*\.(?:docx?|pptx?|xlsx?|od[tps]|rtf|pdf|e?ps|dvi|tex|indd|qxd)",
    re.IGNORECASE,
)
_NO_AUTHOR = re.compile(
    r"\(?(?:unknown(?: author)?|anonymous|unspecified|none|null|n/?a|author|name|your name|default|guest|root|owner"
    r"|admin(?:istra[td](?:or|eur|ore))?|pc|hp|dell|lenovo|acer|asus|unbekannt|inconnu|desconocido"
    r"|(?:(?:microsoft|ms|office|windows|preferred|valued|default|registered|authori[sz]ed|pc)[ -])*"
    r"(?:user|customer|benutzer|anwender|utilisateur|usuario|usuário|utente|gebruiker|пользователь|用户)"
    r"|python-(?:docx|pptx)|openpyxl|apache poi|phpword|calibre|microsoft(?: office| word| account)?"
    r")\)?[ _]?\d*|[\W\d_]*",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Properties:
    title: str = ""
    authors: Sequence[str] = ()
    created_at: datetime | None = None
    modified_at: datetime | None = None

    @property
    def headline(self) -> str | None:
        title = one_line(self.title, _MAX_LENGTH)
        return title if title and not _NO_TITLE.fullmatch(title) else None

    @property
    def author(self) -> str | None:
        names = (one_line(name, _MAX_LENGTH) for stated in self.authors for name in stated.split(";"))
        return one_line("; ".join(dict.fromkeys(n for n in names if not _NO_AUTHOR.fullmatch(n))), _MAX_LENGTH) or None
