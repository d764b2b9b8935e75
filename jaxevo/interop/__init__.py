"""Adapters to and from other libraries. Each imports its library only when it is used."""
