"""Where measuring happens: in this process, in child processes, or in Ray actors."""
