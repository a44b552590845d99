"""One thin Luigi task per stage."""
