"""What the app's pages share: a visitor's data, cached calls of the library, and ways to show results."""
