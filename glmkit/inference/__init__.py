"""What follows from the estimates, written once against the contract that every estimator meets."""
