"""What every model shares: its call, its specification and its estimates."""
