"""Where a score comes from: one video's frames and pixels, and one clip under controlled defects."""
