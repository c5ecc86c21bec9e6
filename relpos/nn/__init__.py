"""Just enough Transformer to learn tables, with every backward pass written by hand."""

from .positions import t5_buckets
from .saving import load

__all__ = ["load", "t5_buckets"]
