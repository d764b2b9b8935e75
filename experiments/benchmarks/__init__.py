"""Speed beside the peers, and how fast the presets learn."""
