"""Loading, encoding and splitting rows."""
