"""The classifiers that adversaries train."""
