"""Runs an audit's independent tasks: from the cache, here, in other processes or on a cluster."""
