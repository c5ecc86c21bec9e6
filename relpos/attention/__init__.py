"""`relpos.forward` and `relpos.backward`: the method, with checks, options and two more forms.

The method itself is one folder up, in `loops.py` and `vectorised.py`. Here are::

    api.py          the two calls, which hand over to one of the four methods
    checks.py       the checks of their arguments
    records.py      the checked inputs, the caches and the gradients
    positions.py    `relative_index`, `gather` and the other public helpers
    each_head.py    runs `loops` on each head
    pairwise.py     the paper's own array form, with a vector for each pair
    blocked.py      for long sequences: a block of queries at a time
    bands.py        its indexing, worked out once for all heads
    threads.py      runs it on several threads
"""
