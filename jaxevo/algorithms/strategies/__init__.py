"""Evolution strategies, which sample around a mean."""
