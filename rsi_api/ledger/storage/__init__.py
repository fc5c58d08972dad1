"""What lies below the blobs: the pieces that they share, the bytes that a team uses, and freeing both."""
