"""Builds the SQL models over the stored crawls, and answers questions from them."""
