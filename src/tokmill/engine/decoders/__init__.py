"""What each decoder means. `tables.decoder` folds the usual chains into a table, and `chain` runs all the others."""
