"""Readers of text, treebanks, parallel text and public checkpoints."""

from .tables import read_tables

__all__ = ["read_tables"]
