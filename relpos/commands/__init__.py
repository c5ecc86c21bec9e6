"""One file for each command. Each has a `run` that takes its flags as keywords."""
