"""Gap pairs as cards, with the controls of a reviewer."""
