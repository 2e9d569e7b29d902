"""Mutual information: its estimators and bounds, in bits, and the Cloak paper's score."""
