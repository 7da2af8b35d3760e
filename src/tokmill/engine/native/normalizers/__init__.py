"""The stages that rewrite text before it is split. `tokmill.engine.tables.normalizers` builds their tables."""
