"""For copies of the notebooks of relpos 0.1.0, which import `check` from here."""

from relpos.course import check

__all__ = ["check"]
