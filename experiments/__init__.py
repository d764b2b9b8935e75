"""Scripts that measure jaxevo. They are not installed."""
