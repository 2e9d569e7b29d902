"""Finds plugins, plans an audit, runs it and stores what it made."""
