"""The models: each draws a sample, calls a solver, and names its statistics."""
