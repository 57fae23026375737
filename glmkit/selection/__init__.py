"""Choosing among models: curve ranking and stepwise selection."""
