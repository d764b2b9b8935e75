"""XPilot's advisors, their board and its training, and a league of duels."""
