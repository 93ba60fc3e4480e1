"""The HTTP interface. A handler validates, delegates to the engine, and formats."""
