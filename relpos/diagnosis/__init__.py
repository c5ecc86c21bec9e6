"""Tell whether someone's attention is right and, if not, where it goes wrong."""
