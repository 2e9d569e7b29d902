"""The built-in defenses, one module or folder each."""
