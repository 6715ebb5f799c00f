"""The HTTP client. Start reading at `client`."""
