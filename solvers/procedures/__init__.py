"""The procedures of Duda, Hart and Stork's chapter 5, one to a file."""
