"""The rules for single cells: numbers, dates, spellings and JSON."""
