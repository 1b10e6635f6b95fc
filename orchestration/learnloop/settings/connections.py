from pydantic import Field

from learnloop_ml.core.settings import Section


class ConnectionSettings(Section):
    """Databases and buckets, as sources and for publishing."""

    timeout_seconds: float = Field(300, gt=0)
    """How long a server may stay silent before the run gives up on it."""
    poll_seconds: float = Field(300, ge=0)
    """How often the sensor asks a database or a bucket for new data. A run starts once two answers agree."""
    publish_schema: str = Field("learnloop", min_length=1, max_length=63)
    """The PostgreSQL schema that the outputs go to, where LEARNLOOP_PUBLISH_URL is set."""
    take_over: bool = False
    """Publish even where another home, with other DATA, has published before."""
