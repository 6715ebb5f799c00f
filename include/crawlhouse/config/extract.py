"""The `extract` section of a crawl definition."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field, model_validator

from crawlhouse.config.records import RecordRules
from crawlhouse.config.values import Count, Duration, OneOrMany, Section

ExtractMethod = Literal["model", "trafilatura"]
# The values of `parsing.formats.Format`, which this layer may not import.
DocumentType = Literal["html", "text", "pdf", "word", "slides", "sheet", "ebook", "postscript", "flash", "json", "csv"]
_DEFAULT_TYPES: tuple[DocumentType, ...] = (
    "html",
    "text",
    "pdf",
    "word",
    "slides",
    "sheet",
    "ebook",
    "postscript",
    "flash",
)


class ChunkSettings(Section):
    """How a page's text is [cut into chunks](chunks.md)."""

    size: Count = Field(default=1500, ge=50, le=1_000_000, description="The most characters in a chunk's text.")


class ExtractSettings(Section):
    """How bodies become documents."""

    text: bool = Field(
        default=True, description="False keeps the rows, the links and the raw bodies, and leaves text null."
    )
    method: ExtractMethod = Field(
        default="model", description="What [chooses a page's main content](text.md): `model` or `trafilatura`."
    )
    markdown: bool = Field(
        default=False, description="Also store the content with its links, images and emphasis, in `markdown`."
    )
    timeout: Duration = Field(default=20.0, gt=0, description="The time allowed for extracting one document.")
    types: Annotated[tuple[DocumentType, ...], OneOrMany] = Field(
        default=_DEFAULT_TYPES,
        min_length=1,
        description="The types of document to keep. HTML is read for its links in any case.",
    )
    skip_opted_out: bool = Field(
        default=False,
        description="Leave out pages that opt out of AI training. Otherwise they are kept, and marked in `opt_outs`.",
    )
    chunks: ChunkSettings | None = Field(
        default=None, description="Also store the text in chunks, for a retrieval index. Null stores none."
    )
    records: RecordRules = Field(default={}, description="The kinds of record to read from pages, each under its name.")

    @model_validator(mode="after")
    def _can_be_extracted(self) -> ExtractSettings:
        if self.chunks and not self.text:
            raise ValueError("`chunks` needs `text`")
        for name, rule in self.records.items():
            if rule.reads_json and not {"json", "csv"} & set(self.types):
                raise ValueError(f"`records.{name}` has `json` paths, so add json or csv to `types`")
            if rule.fields and not rule.reads_json and "html" not in self.types:
                raise ValueError(f"`records.{name}` reads HTML, so add html to `types`")
        return self
