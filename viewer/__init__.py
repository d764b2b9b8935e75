"""Watching, playing, recording and plotting. It holds no rules: every move is the game's own."""
