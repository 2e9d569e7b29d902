"""`audit sweep`: an audit at several strengths of each defense."""
