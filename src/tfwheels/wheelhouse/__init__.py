"""What was made, and may it ship? Wheels, each with a receipt."""
