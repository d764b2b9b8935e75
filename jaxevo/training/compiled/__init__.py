"""The compiled side of training: a generation, the loop, and the programs that runs share."""
