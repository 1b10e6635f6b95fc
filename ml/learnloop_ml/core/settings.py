from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A group of settings. The docstring under each field is its help."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)
