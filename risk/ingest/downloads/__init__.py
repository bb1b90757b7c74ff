"""The parts behind the `fetch_` functions: each publisher's requests, the transport and the local store."""
