"""The public name of `read_tables`, which `checkpoints` holds."""

from .checkpoints.tables import read_tables

__all__ = ["read_tables"]
