"""The named figures: the numbers from `studies`, drawn with `plot`."""
