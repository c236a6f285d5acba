"""What Store and Client say about object storage."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Published:
    """What one call of `publish` did."""

    objects_written: int
    objects_deleted: int
    bytes_sent: int
    requests: int


@dataclass(frozen=True, slots=True)
class BucketInfo:
    """A place that a data folder has published to."""

    url: str
    followed: bool
    behind: bool
    """Whether the folder has changed since it was last brought up to date."""
    problem: str | None
    """Why the last try failed, if it did."""
    published_at: datetime | None
