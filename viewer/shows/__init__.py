"""What the window and the recorder put on screen."""
