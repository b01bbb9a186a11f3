"""What is minimised: losses, the penalty, Kesler's construction and the compiled loops."""
