"""An entity-component-system engine that forks in constant time and remembers every tick."""

from . import _engine
from .batch import Batch
from .batch_arrays import Columns
from .buckets import BucketInfo, Published
from .client import Client
from .columns import Entities, Read, Write
from .components import Component, Entity, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from .disk import Collected, Footprint
from .errors import (
    BusyError,
    CallError,
    ClosedError,
    Error,
    ExistsError,
    ForbiddenError,
    InvalidError,
    LimitError,
    MismatchError,
    NotFoundError,
    ReadOnlyError,
    StoppedError,
    StorageError,
)
from .library import load_plugin, models
from .queries import Query
from .remote import RemoteWorld
from .results import Difference, Run, WorldInfo
from .stopping import Stopper
from .store import Store, published_worlds
from .stored_world import StoredWorld
from .sweeps import sweep
from .tables import Table
from .world import World

__version__ = _engine.version

__all__ = [
    "Batch", "BucketInfo", "BusyError", "CallError", "Client", "ClosedError", "Collected",
    "Columns", "Component", "Difference", "Entities", "Entity", "Error", "ExistsError", "Footprint",
    "ForbiddenError", "InvalidError", "LimitError", "MismatchError", "NotFoundError", "Published",
    "Query", "Read", "ReadOnlyError", "RemoteWorld", "Run", "StoppedError", "Stopper",
    "StorageError", "Store", "StoredWorld", "Table", "World", "WorldInfo", "Write", "f32", "f64",
    "i8", "i16", "i32", "i64", "load_plugin", "models", "published_worlds", "sweep", "u8", "u16",
    "u32", "u64",
]  # fmt: skip
