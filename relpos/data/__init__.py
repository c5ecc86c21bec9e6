"""Read the position tables of saved models, and put them in our convention."""

from .tables import read_tables

__all__ = ["read_tables"]
