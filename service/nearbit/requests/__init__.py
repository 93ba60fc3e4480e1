"""What users send. Shapes are checked here; limits that are settings are checked by the engine."""
