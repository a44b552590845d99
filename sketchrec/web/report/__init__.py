"""The HTML report and sketch drawings."""
