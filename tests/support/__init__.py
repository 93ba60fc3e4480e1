"""Real servers and made-up texts for the tests."""
