"""What every section of a crawl definition has in common."""

from __future__ import annotations

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

OneOrMany = BeforeValidator(lambda value: () if value is None else (value,) if isinstance(value, str) else value)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_defaults(cls, given: object) -> object:
        return {} if given is None else given
