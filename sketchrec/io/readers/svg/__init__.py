"""SVG: the strokes that a person drew and can see. `reader` lists the stages."""
