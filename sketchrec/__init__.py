"""Recognition of hand-drawn symbols in pen strokes."""
