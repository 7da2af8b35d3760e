"""Regular expressions, read as the reference libraries read them."""
