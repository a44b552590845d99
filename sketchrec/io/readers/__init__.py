"""One module per stroke file format, and the parsing code that they share."""
