"""From weighted terms to vectors and codes."""
