"""The steps of the method `grouping`, and their features."""
