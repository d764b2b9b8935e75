"""A regular package, since Pgx installs one of this name that would otherwise hide it."""
