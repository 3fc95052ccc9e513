"""A real, throw-away Kubernetes control plane on loopback, for the demo, the tests and the benchmarks."""

from .api import Api, ApiError, Object, collection_of, condition_of, path_of
from .binaries import DEFAULT_VERSION, find_binary, find_helm, locked_cache
from .certificates import Authority, KeyPair
from .errors import LaunchError
from .plane import ControlPlane
from .process import Process, free_port, until

__all__ = [
    "DEFAULT_VERSION",
    "Api",
    "ApiError",
    "Authority",
    "ControlPlane",
    "KeyPair",
    "LaunchError",
    "Object",
    "Process",
    "collection_of",
    "condition_of",
    "find_binary",
    "find_helm",
    "free_port",
    "locked_cache",
    "path_of",
    "until",
]
