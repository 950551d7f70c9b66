"""What a page says: its visible text, and the clean text that worker processes extract."""
