"""Tools that tell whether an implementation is right."""
