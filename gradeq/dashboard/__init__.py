"""The web dashboard. Pages are drawn on the server, and fetched again when an event says so."""
