"""Where a bound belongs: rules, their intervals, plans to rescore, and the way back into the benchmark's reports."""
