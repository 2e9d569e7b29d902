"""Plugin protocols, measurements, the result and errors. Imports nothing else of ours."""
