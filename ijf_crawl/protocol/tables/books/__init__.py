"""A module for each kind of workbook. Each has `sheets`, which gives the cells as a person sees them."""
