"""Champions among their peers: training by self-play, cross-play tables and ratings."""
