"""The text of PDF and DOCX files, which worker processes read within limits."""
