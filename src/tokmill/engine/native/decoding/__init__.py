"""Ids to text. `decoder` is the unit; `tokmill.engine.tables.decoder` describes its tables."""
