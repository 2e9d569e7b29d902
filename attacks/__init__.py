"""The built-in attacks, one module or folder each."""
