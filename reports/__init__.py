"""Views of a result: the HTML report and the terminal summary."""
