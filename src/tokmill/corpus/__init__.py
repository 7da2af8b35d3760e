"""Reads documents, packs them into training shards, and reads those shards."""
