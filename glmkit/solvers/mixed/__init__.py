"""The profiled likelihood of a linear mixed model, from cross products by group."""
