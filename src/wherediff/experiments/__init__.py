"""The papers' experiments and claims, and what the workflow's jobs share. Import each from its own module."""
