"""Copies of the notebooks of relpos 0.1.0 import `check` from here."""

from relpos.course import check

__all__ = ["check"]
