"""Return attribution: why a book's return differed from its benchmark's, from the P&L explanation of each."""
