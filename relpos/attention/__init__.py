"""`relpos.forward` and `relpos.backward`: the method, with checks, options and two more forms.

The method itself is one folder up, in `loops.py` and `vectorised.py`. Here, start at `api.py`.
"""
