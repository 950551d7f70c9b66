"""The reading room: the pages of `pipe serve`. They ask the warehouse, and hold no rule of their own."""
