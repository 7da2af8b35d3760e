"""Builds the tables that the compiled engine runs: plain dicts, lists, numbers, strings and bytes."""
