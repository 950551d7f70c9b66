"""The facts that a pass records, and the one function that decides from them whether a crawl is complete."""
