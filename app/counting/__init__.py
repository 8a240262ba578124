"""A node's candidates, their frequency signatures and the association measures."""
