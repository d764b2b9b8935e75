"""What is particular to one game. The engine reaches it only through the registry."""
