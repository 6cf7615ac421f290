"""What more than one agent can use."""
