"""One clip: decoding it, choosing its frames and pixels, describing it, encoding it, and giving it defects."""
