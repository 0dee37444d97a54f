"""Which two videos show a metric at work: the search for gap pairs, and their review."""
