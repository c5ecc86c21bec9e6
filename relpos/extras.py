"""Import an optional package, or say how to install it."""

import importlib
from typing import Any


def require(module: str, extra: str) -> Any:
    """Return `module`, which the named extra of this project installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f'this needs {module} ({error}); in the relpos checkout, run: pip install ".[{extra}]"'
        ) from None
