"""The papers' methods, equation by equation, and the one loop that iterates them."""
