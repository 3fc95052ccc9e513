"""Seeded makers of random clusters. They return plain objects and never talk to a server."""
