"""Rules, their verdicts, and the comparison with a baseline."""
