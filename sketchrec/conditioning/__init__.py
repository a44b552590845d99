"""The repair of ink that every method starts with."""
