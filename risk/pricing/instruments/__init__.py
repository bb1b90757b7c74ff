"""Each family of instruments, as flows and as payoffs on sums of flows."""
