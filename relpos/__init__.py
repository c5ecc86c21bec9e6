"""Shaw et al.'s relative position attention in plain NumPy, made to be learned from."""

from .attention.api import backward, forward
from .attention.positions import gather, pad_table, relative_index, sum_by_row

__version__ = "0.1.0"
