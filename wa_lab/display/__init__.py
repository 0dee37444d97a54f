"""Results as people see them: tables, LaTeX, widgets, the player and the report page."""
