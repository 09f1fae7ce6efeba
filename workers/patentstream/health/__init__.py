"""A service's state and the HTTP endpoints that show it. The worker and `alerts` share them."""
