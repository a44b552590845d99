"""Resolution of a corpus argument to hashed files."""
