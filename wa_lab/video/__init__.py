"""Finding videos, decoding, previews and controlled defects."""
