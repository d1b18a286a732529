"""Pictures for the terminal, for the web and for print."""
