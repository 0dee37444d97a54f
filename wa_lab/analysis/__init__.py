"""Who is ahead, and why: rankings, the audit, comparisons, equal terms, timing, and the maps behind a value."""
