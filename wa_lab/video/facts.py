"""The names of what ``describe`` learns of a video. Stored runs are read by them, without OpenCV."""

#: How far a constant strip reaches into the frame from each side, as a share of the width or height.
BORDERS = ("border_left", "border_right", "border_top", "border_bottom")
FACTS = ("repeated_share", "sharpness", "contrast", "constant_share", "cuts", *BORDERS, "travel")
