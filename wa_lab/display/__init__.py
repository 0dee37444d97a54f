"""Words, HTML, the look of figures, the player and the report page. Nothing here knows a question."""
