"""Organizations: which one a name stands for, what people decided of them, and their timelines."""
