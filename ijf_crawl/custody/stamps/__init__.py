"""Has an RFC 3161 authority date the hashes of stored responses, and checks what it signed."""
