"""What the pages show. They change nothing themselves: their scripts call the API."""
