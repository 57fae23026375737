"""Saved models: versioned JSON that can name only what a fixed vocabulary holds. See docs/saved-models.md."""
