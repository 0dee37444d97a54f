"""Fast stand-ins for plain torch. ``checked`` tries each compiled one, and says which a device gets."""
