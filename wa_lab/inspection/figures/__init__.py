"""The figures of what happens within videos."""
