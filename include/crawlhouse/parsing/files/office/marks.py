"""The marks that carry a stretch of text's look through anydoc. They are noncharacters, which no text may hold."""

from dataclasses import dataclass

from crawlhouse.parsing.text.symbols import table_for

RAISED, LOWERED, STRUCK, END, TICKED, UNTICKED = map(chr, range(0xFDD0, 0xFDD6))


@dataclass(frozen=True, slots=True)
class Look:
    """`rise` is above 0 for raised text, and below 0 for lowered text."""

    rise: float = 0
    is_struck: bool = False
    is_hidden: bool = False
    font: str = ""

    @property
    def opening(self) -> str:
        """What `END` closes. Empty for text that needs no mark."""
        return STRUCK * self.is_struck + (RAISED if self.rise > 0 else LOWERED if self.rise < 0 else "")

    @property
    def is_plain(self) -> bool:
        return not (self.rise or self.is_struck or self.is_hidden or table_for(self.font))

    def marked(self, text: str) -> str:
        if self.is_hidden or not text:
            return ""
        if table := table_for(self.font):
            text = text.translate(table)
        return f"{opening}{text}{END}" if (opening := self.opening) else text


def checkbox(is_ticked: bool) -> str:
    return TICKED if is_ticked else UNTICKED
