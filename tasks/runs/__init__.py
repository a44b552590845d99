"""The plan, the checks and the record of a run."""
