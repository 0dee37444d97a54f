"""What makes the networks fast on a CPU. Each kernel is tested against the plain torch it replaces."""
