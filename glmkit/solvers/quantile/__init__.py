"""Quantile regression's linear programme, solved exactly."""
