"""Unicode data, in the versions that the reference libraries use."""
