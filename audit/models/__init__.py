"""The audited model: its adapter, the recipes that train one, and what a release costs it."""
