"""The networks and the classical pair that stands in for them. Arrays in, arrays out."""
