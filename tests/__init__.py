"""A regular package, which takes precedence over the `tests` package that Hershey-Fonts installs."""
