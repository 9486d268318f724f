"""What operators and panels need beyond the public API."""
