"""Runs the independent pieces of an audit: here, in other processes or on a cluster, and only once."""
