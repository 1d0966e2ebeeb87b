"""Networks, each of which turns an example into an embedding."""
