"""Two invented sources that share companies, in a data root of their own."""
