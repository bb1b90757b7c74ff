"""What `fetch_curves` and `fetch_prices` stand on: the services, the transport and the local store."""
